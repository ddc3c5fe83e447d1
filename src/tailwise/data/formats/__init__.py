"""A reader per file format. Each gives a `Content`, which `tailwise.data.read` lines up."""
