"""Open files, detect their formats and parse them.

The numeric formats give a `Content` directly. The formats of tables give a `Table`, which
`tailwise.data.interpret` turns into one.
"""
