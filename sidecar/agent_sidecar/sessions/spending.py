"""What a session spent, alone or with its subagents."""

from agent_sidecar_protocol import GetUsage, SessionUsage, SidecarError

from ..history.usage import Tally
from ..store import children, turns
from ..store.failures import as_sidecar_errors
from . import cataloguing, family
from .storage import Storage


def of_session(storage: Storage, request: GetUsage) -> SessionUsage:
    with storage.sessions.transaction(request.session, write=False) as db:
        tally, turn_ids = Tally(db), turns.ids(db)
        started_in = {child.id: turn_ids.get(child.turn or 0) for child in children.list_all(db)}
    warnings = []
    # Subagents of rewound turns count too: what they spent stays spent.
    for member in _subagents(storage, request.session) if request.subagents else ():
        turn = started_in.setdefault(member.id, started_in.get(member.parent or ""))
        try:
            with as_sidecar_errors(), storage.data_dir.reading(member.id) as (db, _):
                tally.add_subagent(db, turn)
        except SidecarError as error:
            warnings.append(f"the subagent {member.id!r} is not counted: {error.message}")
    return tally.result(by_model=request.by_model, warnings=warnings)


def _subagents(storage: Storage, session: str) -> list[family.Member]:
    """Each after its parent."""
    found = cataloguing.query(storage, lambda db: family.members(db, [session], with_forks=False))
    return found[1:]
