"""A typed client that spawns the sidecar and restarts it if it dies."""

from ._async import AsyncSidecar
from ._blocking import Sidecar
from ._connection import SidecarDied

__all__ = ["AsyncSidecar", "Sidecar", "SidecarDied"]
