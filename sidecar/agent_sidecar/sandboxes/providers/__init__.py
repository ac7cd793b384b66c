"""The providers that come with the sidecar."""

import functools
import threading
from pathlib import Path

from ..provider import Provider
from .bubblewrap import BubblewrapProvider
from .local import LocalProvider
from .memory import MemoryProvider

__all__ = ["builtin"]

_making = threading.Lock()


@functools.cache
def _all(root: Path) -> dict[str, Provider]:
    return {
        "memory": MemoryProvider(root),
        "local": LocalProvider(root, "local"),
        "bubblewrap": BubblewrapProvider(root, "bubblewrap"),
    }


def builtin(provider_id: str, root: Path) -> Provider | None:
    """`root` is the data directory. The same one always gives the same provider."""
    with _making:
        return _all(root.resolve()).get(provider_id)
