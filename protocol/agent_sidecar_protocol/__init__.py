"""The sidecar's wire contract as Python types.

What this package and `agent_sidecar_protocol.client` export is public. Other modules are not.
"""

from .errors import *
from .methods.attachments import *
from .methods.changes import *
from .methods.checkpoints import *
from .methods.diffs import *
from .methods.events import *
from .methods.file_edits import *
from .methods.lifecycle import *
from .methods.local_turns import *
from .methods.records import *
from .methods.restore import *
from .methods.rewind import *
from .methods.runs import *
from .methods.sandboxes import *
from .methods.search import *
from .methods.sessions import *
from .methods.snapshots import *
from .methods.transfer import *
from .methods.turns import *
from .methods.upkeep import *
from .methods.worktrees import *
from .names import *
from .table import *
