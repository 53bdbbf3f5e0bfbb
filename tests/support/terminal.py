"""Runs a program on a terminal of its own."""

import contextlib
import os
import pty
import select
import subprocess

from harness import PATIENCE_S


class Terminal:
    """Its standard streams are the terminal, unless they are given."""

    def __init__(self, command, **options):
        self._ours, theirs = pty.openpty()
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
        self.process = subprocess.Popen(command, start_new_session=True, **streams | options)
        os.close(theirs)
        self.shown = ""

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def wait_for(self, text):
        while text not in self.shown:
            assert self._read(), self.shown

    def finish(self):
        while self._read():
            pass
        return self.process.wait(PATIENCE_S)

    def _read(self):
        assert select.select([self._ours], [], [], PATIENCE_S)[0], self.shown
        with contextlib.suppress(OSError):  # That is how a terminal ends.
            self.shown += os.read(self._ours, 1 << 16).decode(errors="replace")
            return True
        return False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)
