"""A forked process, which inherits the imported engine and leaves no trace in it."""

import multiprocessing
import os
import signal
import sys
import traceback

from . import verdict

# Every fork closes these, or a child would outlive a parent that was killed.
_parent_ends = []


class Child:
    """Runs `serve(pipe)` in a fork, which ends with the `with` block at the latest."""

    def __init__(self, serve):
        self._pipe, far_end = multiprocessing.Pipe()
        _parent_ends.append(self._pipe)
        sys.stdout.flush()
        self._pid = os.fork()
        if self._pid == 0:
            try:
                while _parent_ends:
                    _parent_ends.pop().close()
                serve(far_end)
            except Exception:
                traceback.print_exc()
            finally:
                os._exit(0)
        far_end.close()

    def send(self, message):
        self._pipe.send(message)

    def receive(self):
        """The next message. One that is a `verdict.Ended` is raised."""
        try:
            message = self._pipe.recv()
        except EOFError:
            raise verdict.gap("a process crashed, or ran out of time") from None
        if isinstance(message, verdict.Ended):
            raise message
        return message

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)
        _parent_ends.remove(self._pipe)
        self._pipe.close()
