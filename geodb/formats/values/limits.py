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
# Its keys and values, each of which takes about 100 bytes once parsed.
MAX_DOCUMENT_VALUES = 12_000_000
# ExifTool can name some 20,000 tags, and a spreadsheet has 16,384 columns.
MAX_COLUMNS = 50_000
# Arrays, objects or geometry collections within each other.
MAX_NESTING = 100
# The bytes of one GeoJSON feature of a photo.
MAX_FEATURE_BYTES = 20_000_000
# The text of one batch of Parquet rows.
MAX_BATCH_BYTES = 250_000_000
# A workbook is parsed whole.
MAX_WORKBOOK_MEMORY = 1_500_000_000
# Data that is unpacked whole may be of any size up to the first, and past it may have grown by the
# second. Tables grow by 3 to 50, and a run of one byte by 1,000.
SMALL_UNPACKED_BYTES = 32_000_000
MAX_EXPANSION = 200
