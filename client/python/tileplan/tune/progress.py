"""A line on the terminal, for work that takes over two seconds."""

import os
import sys
import threading
import time

_QUIET_S = 2
_INTERVAL_S = 0.25
_ERASE_LINE = "\r\x1b[K"


class Progress:
    """Shows `task`, which may be changed, on standard error for the length of a `with` block."""

    def __init__(self, program: str, task: str) -> None:
        self.task = task
        self.is_visible = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._program = program
        self._is_drawn = False
        self._lock = threading.Lock()
        self._ended = threading.Event()
        self._painter = threading.Thread(target=self._paint, daemon=True)

    def __enter__(self) -> "Progress":
        if self.is_visible:
            self._painter.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        if self.is_visible:
            self._painter.join()
        self._write("")

    def tell(self, news: str) -> None:
        """On a line of its own."""
        self._write(f"{self._program}: {news}\n")

    def _write(self, text: str, is_passing: bool = False) -> None:
        with self._lock:
            erase = _ERASE_LINE if self._is_drawn or is_passing else ""
            print(erase + text, end="", file=sys.stderr, flush=True)
            self._is_drawn = is_passing

    def _paint(self) -> None:
        started = time.monotonic()
        pause_s: float = _QUIET_S
        while not self._ended.wait(pause_s):
            spent_s = time.monotonic() - started
            self._write(f"{self._program}: {self.task}, {spent_s:.0f} s", is_passing=True)
            pause_s = _INTERVAL_S
