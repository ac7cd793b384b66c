"""A parent that has imported the server, and forks a real sidecar in a few milliseconds."""

import gc
import importlib
import json
import os
import pkgutil
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback

from tests.harness import Sidecar
from tests.harness.fuse import Fuse

_NOT_PRELOADED = ("agent_sidecar.__main__", "agent_sidecar.cli", "agent_sidecar.snapshots.remote")


class Preloaded:
    def __init__(self, root):
        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._parent = subprocess.Popen(
                [sys.executable, "-m", __name__], stdin=theirs, cwd=root
            )

    def start(self, data_dir, rlimits=None, fuse=None):
        """`rlimits` are by the name that follows `RLIMIT_`. `fuse` is a `Fuse` for it to obey."""
        umask = os.umask(0o077)
        os.umask(umask)
        order = {
            "data_dir": str(data_dir),
            "fuse": fuse and str(fuse.path),
            "rlimits": rlimits or {},
            "inherited": [dict(os.environ), os.getcwd(), umask],
        }
        return Sidecar(data_dir, process=_Child(self, order))

    def ask(self, order, descriptors=()):
        socket.send_fds(self._channel, [json.dumps(order).encode()], descriptors)
        return json.loads(self._channel.recv(4096))

    def close(self):
        self._channel.close()
        self._parent.wait()


class _Child:
    """As much of `Popen` as the harness uses."""

    def __init__(self, parent, order):
        self._parent, self._exit_code = parent, None
        (its_in, stdin), (stdout, its_out), (stderr, its_err) = os.pipe(), os.pipe(), os.pipe()
        self.pid = parent.ask(order, [its_in, its_out, its_err])
        for descriptor in (its_in, its_out, its_err):
            os.close(descriptor)
        self.stdin = os.fdopen(stdin, "wb")
        self.stdout, self.stderr = os.fdopen(stdout, "rb"), os.fdopen(stderr, "rb")

    def send_signal(self, number):
        if self._exit_code is None:  # until it is reaped, the pid can be no one else's
            os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def wait(self, timeout):
        deadline = time.monotonic() + timeout
        while self._exit_code is None:
            assert time.monotonic() < deadline, "the sidecar did not end"
            time.sleep(0.001)
            self._exit_code = self._parent.ask({"reap": self.pid})
        return self._exit_code


def _become_sidecar(descriptors, data_dir, fuse, rlimits, inherited):
    import resource

    from agent_sidecar.server.process import serve

    try:
        environment, folder, umask = inherited
        os.environ.clear()
        os.environ.update(environment)
        os.chdir(folder)
        os.umask(umask)
        for standard, descriptor in enumerate(descriptors):
            os.dup2(descriptor, standard)
            os.close(descriptor)
        for name, most in rlimits.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (most, most))
        # Stacks count against a cap on memory, and their usual size depends on the machine.
        threading.stack_size(2 * 2**20)
        if fuse:
            Fuse(fuse).obey()
        os._exit(serve(data_dir, None))
    finally:
        traceback.print_exc()
        os._exit(70)


def _take_orders():
    import agent_sidecar

    for module in pkgutil.walk_packages(agent_sidecar.__path__, "agent_sidecar."):
        if not module.name.startswith(_NOT_PRELOADED):
            importlib.import_module(module.name)
    gc.freeze()
    channel = socket.socket(fileno=sys.stdin.fileno())
    while (received := socket.recv_fds(channel, 2**17, 3))[0]:
        order, descriptors = json.loads(received[0]), received[1]
        if "reap" in order:
            ended, status = os.waitpid(order["reap"], os.WNOHANG)
            answer = os.waitstatus_to_exitcode(status) if ended else None
        elif not (answer := os.fork()):
            _become_sidecar(descriptors, **order)
        for descriptor in descriptors:
            os.close(descriptor)
        channel.send(json.dumps(answer).encode())


if __name__ == "__main__":
    _take_orders()
