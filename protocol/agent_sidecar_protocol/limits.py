"""The stated limits on what a host may send."""

MAX_FRAME_BYTES = 256 * 1024 * 1024
MAX_CONTENT_BYTES = MAX_FRAME_BYTES // 4 * 3
"""For the files that one call names. A frame holds no more in base64."""
MAX_HEADER_BYTES = 64 * 1024
MAX_JSON_DEPTH = 500
MAX_NAME_LENGTH = 4096
MAX_PAGE_SIZE = 10_000
