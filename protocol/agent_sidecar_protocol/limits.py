"""The stated limits on what a host may send."""

import math
from typing import Any

MAX_FRAME_BYTES = 256 * 1024 * 1024
MAX_CONTENT_BYTES = MAX_FRAME_BYTES // 4 * 3
"""For the files that one call names. A frame holds no more in base64."""
MAX_HEADER_BYTES = 64 * 1024
MAX_JSON_DEPTH = 500
MAX_NAME_LENGTH = 4096
MAX_PAGE_SIZE = 10_000


def check_json(value: Any, *, allow_infinite: bool = False) -> None:
    """Raises ValueError for whatever could be stored but not sent back."""
    level = [value]
    for _ in range(MAX_JSON_DEPTH + 1):
        below: list[Any] = []
        for item in level:
            if type(item) is dict:
                below += item.values()
            elif type(item) is list:
                below += item
            elif type(item) is float and not (allow_infinite or math.isfinite(item)):
                raise ValueError("a number is too large for a double")
        if not below:
            return
        level = below
    raise ValueError(f"nested more than {MAX_JSON_DEPTH} deep")
