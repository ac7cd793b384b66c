"""Every way a call can fail: a stable code and `data.kind` for each."""

import enum
from typing import Any, Self

__all__ = ["ErrorKind", "SidecarError"]


class ErrorKind(enum.StrEnum):
    """The value is `data.kind` on the wire."""

    code: int
    meaning: str

    def __new__(cls, kind: str, code: int = 0, meaning: str = "") -> Self:
        member = str.__new__(cls, kind)
        member._value_, member.code, member.meaning = kind, code, meaning
        return member

    PARSE_ERROR = "parseError", -32700, "The frame is not UTF-8 JSON, or nests too deeply."
    INVALID_REQUEST = "invalidRequest", -32600, "Not a JSON-RPC request, or sent after `shutdown`."
    METHOD_NOT_FOUND = "methodNotFound", -32601, "There is no such method."
    INVALID_PARAMS = "invalidParams", -32602, "A param is missing or wrong; the message names it."
    INTERNAL = "internal", -32603, "A fault in the sidecar. It costs this one call."
    NOT_INITIALIZED = "notInitialized", -32002, "The call came before `initialize`."
    CANCELLED = "cancelled", -32800, "The host cancelled the call, and it changed nothing."

    SESSION_NOT_OPEN = "sessionNotOpen", 1001, "Call `session/open` first."
    SESSION_NOT_FOUND = "sessionNotFound", 1002, "No session has this id."
    TURN_NOT_FOUND = "turnNotFound", 1003, "The session has no such turn."
    ALREADY_EXISTS = "alreadyExists", 1004, "The session or file to be made is already there."
    FOREIGN_FORMAT = "foreignFormat", 1005, "Another program wrote the file. It is left as it is."
    NEWER_FORMAT = "newerFormat", 1006, "A newer release wrote the file. It is left as it is."
    CORRUPT = "corrupt", 1007, "The file is damaged or cut short."
    DISK_FULL = "diskFull", 1008, "There is no room for the write. It can be sent again later."
    BUSY = "busy", 1009, "Another process has the session open, or kept it locked too long."
    TOO_LARGE = "tooLarge", 1010, "The input is past a stated limit."
    CONFLICT = "conflict", 1011, "The call contradicts what is stored."
    NOT_SUPPORTED = "notSupported", 1012, "This machine or provider cannot do it."
    READ_ONLY = "readOnly", 1013, "The file or its folder may not be written."
    IO_ERROR = "ioError", 1014, "The operating system refused; the message gives its reason."
    HOST_NAME_REQUIRED = "hostNameRequired", 1015, "Give `clientInfo.name` in `initialize`."
    CONFLICTING_OPTIONS = "conflictingOptions", 1016, "The params ask for two things at once."
    NOT_RESUMABLE = "notResumable", 1017, "A child session is restored, not resumed."
    NOTHING_TO_RESUME = "nothingToResume", 1018, "There is no latest session."
    ALREADY_CLAIMED = "alreadyClaimed", 1019, "A live process owns the session."
    STALE_PLAN = "stalePlan", 1020, "The session has changed since the plan was made."
    NOT_RESTORABLE = "notRestorable", 1021, "There is nothing to restore; `data.reason` says why."
    UNDO_NOT_FOUND = "undoNotFound", 1022, "The session has no such saved state."
    OVERRIDES_REQUIRED = "overridesRequired", 1023, "Give a value for each of `data.locations`."
    INVALID_OVERRIDE = "invalidOverride", 1024, "An override matches nothing, or raises a mode."
    POLICY_REFUSED = "policyRefused", 1025, "The snapshot sets a forbidden variable."
    CONTENT_DRIFT = "contentDrift", 1026, "A referenced file differs; see `data.drift`."
    SNAPSHOT_CHANGED = "snapshotChanged", 1027, "Sessions or mounts changed during the save."
    SANDBOX_NOT_FOUND = "sandboxNotFound", 1028, "The sandbox is unknown or destroyed."
    SANDBOX_BUSY = "sandboxBusy", 1029, "A run or an action is still using the sandbox."
    SANDBOX_NOT_RUNNING = "sandboxNotRunning", 1030, "The sandbox is paused."
    ACTION_NOT_FOUND = "actionNotFound", 1031, "There is no such sandbox action."
    FILE_NOT_FOUND = "fileNotFound", 1032, "The sandbox has no such file."
    PROVIDER_FAILED = "providerFailed", 1033, "The sandbox provider failed or did not answer."


class SidecarError(Exception):
    """A refused or failed call. `details` are the fields of `data` beside `kind`."""

    def __init__(self, kind: ErrorKind, message: str, **details: Any) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message
        self.details = details

    def to_wire(self) -> dict[str, Any]:
        """The `error` member of a JSON-RPC response."""
        data = {"kind": self.kind.value, **self.details}
        return {"code": self.kind.code, "message": self.message, "data": data}
