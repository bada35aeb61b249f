"""The sizes past which input is refused. Lengths count characters."""

MAX_TAGS = 1_000
MAX_TAG_LENGTH = 500
# A title or a caption.
MAX_TEXT_LENGTH = 100_000
# An id or an owner. 500 characters of four bytes each still fit in a B-tree entry.
MAX_REF_LENGTH = 500
# One record of a text file.
MAX_LINE_LENGTH = 2_000_000
# A JSON document has to be parsed whole, unlike JSON Lines.
MAX_DOCUMENT_LENGTH = 100_000_000
