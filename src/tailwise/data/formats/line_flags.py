"""The bits that record how a line of ids and id:value pairs was written."""

#: The line has no id, no pair and no comment.
BLANK = 1
#: Two of its bare ids have only spaces between them, and no comma.
SPACED_IDS = 2
#: It is not blank, and it ends in a space or tab.
SPACED_END = 4
#: It is just one space.
ONE_SPACE = 8
