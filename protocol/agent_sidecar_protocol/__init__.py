"""The sidecar's wire contract as Python types.

What this package, its `client` and its `adapters` export is public. Other modules are not.
Each name is loaded on first use, since making all the classes would slow every start.
"""

import importlib
from typing import TYPE_CHECKING, Any

from . import _index

if TYPE_CHECKING:
    from .errors import *
    from .methods.attachments import *
    from .methods.batch import *
    from .methods.changes import *
    from .methods.checkpoints import *
    from .methods.diffs import *
    from .methods.erasing import *
    from .methods.event_deletion import *
    from .methods.events import *
    from .methods.file_edits import *
    from .methods.lifecycle import *
    from .methods.local_turns import *
    from .methods.messages import *
    from .methods.opening import *
    from .methods.records import *
    from .methods.restore import *
    from .methods.rewind import *
    from .methods.runs import *
    from .methods.sandbox_hosting import *
    from .methods.sandbox_work import *
    from .methods.sandboxes import *
    from .methods.search import *
    from .methods.sessions import *
    from .methods.snapshots import *
    from .methods.transfer import *
    from .methods.turns import *
    from .methods.upkeep import *
    from .methods.usage import *
    from .methods.worktrees import *
    from .names import *
    from .payloads import *
    from .table import *
else:
    __all__ = sorted(_index.MODULES)

    def __getattr__(name: str) -> Any:
        if name not in _index.MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(_index.MODULES[name], __name__), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
