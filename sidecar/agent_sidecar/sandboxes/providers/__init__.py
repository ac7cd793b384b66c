"""The providers that come with the sidecar."""

from pathlib import Path

from ..provider import Provider
from .bubblewrap import BubblewrapProvider
from .local import LocalProvider
from .memory import MemoryProvider

__all__ = ["builtin"]


def builtin(provider_id: str, root: Path) -> Provider | None:
    """A new provider, for the caller to keep. `root` is the data directory."""
    match provider_id:
        case "memory":
            return MemoryProvider(root.resolve())
        case "local":
            return LocalProvider(root.resolve(), provider_id)
        case "bubblewrap":
            return BubblewrapProvider(root.resolve(), provider_id)
    return None
