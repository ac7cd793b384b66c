"""The server's own runner in this process, given batches as the scheduler would give them."""

import json
import re
from types import SimpleNamespace

from agent_sidecar.server.handlers import handler_for
from agent_sidecar.server.jobs import Job
from agent_sidecar.server.replies import Replies
from agent_sidecar.server.runner import Runner
from agent_sidecar.sessions.host import Host


def _job(number, call):
    handler = handler_for(type(call))
    return Job(number, number, call, handler, *handler.queues(call), size=0, slow=False)


class Served:
    def __init__(self, root):
        self._host = Host(root, "test-host")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._host.close()

    def run(self, calls, on_replies):
        """`on_replies` gets each run of replies at the instant when it would go to the host."""

        def send(frames):
            if bodies := re.split(rb"Content-Length: \d+\r\n\r\n", frames)[1:]:
                on_replies([json.loads(body) for body in bodies])

        outbox = SimpleNamespace(send=send, wait_for_room=lambda: None)
        runner = Runner(self._host, outbox, Replies(), lambda *_: None)
        jobs = [_job(number, call) for number, call in enumerate(calls)]
        while jobs:
            del jobs[: runner.run(jobs[:1] if jobs[0].alone else jobs, True)]
