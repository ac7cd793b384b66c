"""Reading a session that `resume` began, whose first records repeat another session's.

Those records all have one time, and the first bears a mark that names their source. They become
messages of no turn, with no edits and no usage, since all of that counts in the source.
"""

import attrs

from agent_sidecar_protocol import _conversation as conversation

from ..jsonl import Record, part, string
from ..transcripts.reader import Reader

_MARK = "handedOverBySidecar"


def mark(source: str, session: str) -> Record:
    """`source` is our id of the source, and `session` the agent's id of the new session."""
    return {_MARK: {"source": source, "session": session}}


class _OurId(str):
    """A session's id as we know it, not as an agent does."""


@attrs.define
class HandoverReader(Reader):
    source: str | None = None
    handed_over_at: int | None = None

    def __attrs_post_init__(self) -> None:
        self._name_parent()

    @classmethod
    def session_id(cls, own: str | None) -> str:
        return str(own) if isinstance(own, _OurId) else super().session_id(own)

    @property
    def is_handed_over(self) -> bool:
        """Whether the current record is one of those that `resume` wrote."""
        return self.log.at == self.handed_over_at

    def look_for_mark(self, holder: Record) -> None:
        if source := string(found := part(holder, _MARK), "source"):
            self.handed_over_at = self.log.at
            if found.get("session") == self.origin.id:  # an agent's own fork copies the mark
                self.source = source
                self._name_parent()

    def handed_over_prompt(self, text: str) -> None:
        self.log.title("request", text)
        self.log.add(*conversation.message("user", text))

    def _name_parent(self) -> None:
        if self.source:
            self.log.note(parent=_OurId(self.source), kind="fork")
