"""Turning any failure of a call into an error that is safe to send."""

import logging
import traceback

from agent_sidecar_protocol import ErrorKind, SidecarError
from agent_sidecar_protocol.framing import well_formed

from ..store.failures import explain

logger = logging.getLogger(__name__)

_MAX_MESSAGE_LENGTH = 2000


def error_to_send(error: BaseException, method: str) -> SidecarError:
    """A new error without a traceback, whose frames would keep a large call in memory."""
    if known := explain(error):
        return SidecarError(known.kind, known.message, **known.details)
    # The exception's own text is left out of the log: it may quote a payload.
    trace = "".join(traceback.format_tb(error.__traceback__))
    logger.error("%s in %s\n%s", type(error).__name__, method, trace)
    return SidecarError(ErrorKind.INTERNAL, f"{type(error).__name__}; see the sidecar's log")


def readable_message(error: SidecarError) -> str:
    return well_formed(error.message[:_MAX_MESSAGE_LENGTH])


def cancelled() -> SidecarError:
    return SidecarError(ErrorKind.CANCELLED, "the request was cancelled")
