"""The one place where the client puts a file on disk. It follows server/local/drafts.cc.

A bundle of the tuner carries it, so it imports nothing of tileplan's.
"""

import contextlib
import errno
import fcntl
import os
import secrets
import stat
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

_DRAFT_PREFIX = ".tileplan-draft-"
_LOCK_TIMEOUT_S = 30


class RefusedError(OSError):
    def __init__(self, path: Path | str, cause: str) -> None:
        super().__init__(f"cannot write {path}: {cause}")


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Waits for any other writer, and clears away what a killed one left."""
    fd = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        if _lock(fd, folder):
            for draft in folder.glob(f"{_DRAFT_PREFIX}*"):
                with contextlib.suppress(OSError):
                    draft.unlink()
        yield
        with contextlib.suppress(OSError):
            os.fsync(fd)
    finally:
        # A child that was forked meanwhile would otherwise keep the lock.
        with contextlib.suppress(OSError):
            fcntl.flock(fd, fcntl.LOCK_UN)
        os.close(fd)


def _lock(fd: int, folder: Path) -> bool:
    """False on a file system with no locks."""
    deadline = time.monotonic() + _LOCK_TIMEOUT_S
    while time.monotonic() < deadline:
        try:
            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        except BlockingIOError:
            time.sleep(0.01)
        except OSError:
            return False
    raise RefusedError(folder, f"another program has held the folder's lock for {_LOCK_TIMEOUT_S}s")


def replace_files(folder: Path, files: Mapping[Path, bytes]) -> None:
    """In order, and none until all are on disk. The caller holds the folder's lock."""
    drafts = {path: folder / f"{_DRAFT_PREFIX}{secrets.token_hex(8)}" for path in files}
    try:
        for path, draft in drafts.items():
            _write_draft(draft, path, files[path])
            path.parent.mkdir(parents=True, exist_ok=True)
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def _write_draft(draft: Path, path: Path, content: bytes) -> None:
    old = path.stat() if path.is_file() and not path.is_symlink() else None
    fd = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if old else 0o666)
    with open(fd, "wb") as file:
        file.write(content)
        file.flush()
        if old:
            for owner in (-1, old.st_uid):
                with contextlib.suppress(OSError):
                    os.fchown(fd, owner, old.st_gid)
            # Another group must get no more than everybody had.
            withheld = (
                0 if os.fstat(fd).st_gid == old.st_gid else stat.S_IRWXG & ~(old.st_mode << 3)
            )
            with contextlib.suppress(PermissionError):
                os.fchmod(fd, old.st_mode & 0o777 & ~withheld)
        os.fsync(fd)


class Output:
    """One file that the user named, as in server/local/output.h. Making it checks the path."""

    def __init__(self, path: Path, kind: str, is_ours: Callable[[Path], bool], force: bool) -> None:
        self._path, self._kind, self._is_ours, self._force = path, kind, is_ours, force
        self._check()

    def write(self, content: bytes) -> None:
        if self._is_stream():
            self._write_stream(content)
            return
        target = Path(os.path.realpath(self._path))
        with locked(target.parent):
            self._check()
            replace_files(target.parent, {target: content})

    def _is_stream(self) -> bool:
        # /dev/stdout leads into /proc, and names an open file that must stay the same one.
        link = self._path
        while link.is_symlink() and link.exists():
            if link.parent.resolve().is_relative_to("/proc"):
                return True
            link = link.parent / link.readlink()
        return link.is_fifo() or link.is_char_device()

    def _check(self) -> None:
        path = self._path
        if self._is_stream():
            return
        if not os.access(Path(os.path.realpath(path)).parent, os.W_OK):
            raise RefusedError(path, "its folder is missing or read-only")
        try:
            status = path.stat()
        except FileNotFoundError:
            return
        if not stat.S_ISREG(status.st_mode):
            raise RefusedError(path, "it is a folder, a disk or a socket")
        is_foreign = status.st_size > 0 and not self._force and not self._is_ours(path)
        if is_foreign or not (self._force or os.access(path, os.W_OK)):
            loss = (
                f"it is not {self._kind} that tileplan wrote" if is_foreign else "it is read-only"
            )
            raise RefusedError(path, f"{loss}; name another file, or replace it with --force")

    def _write_stream(self, content: bytes) -> None:
        try:
            # Without O_NONBLOCK, a pipe that nobody reads would be waited on for ever.
            fd = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK | os.O_NOCTTY)
        except OSError as error:
            if error.errno == errno.ENXIO:
                raise RefusedError(self._path, "nothing is reading it") from None
            raise
        with open(fd, "wb") as stream:
            os.set_blocking(fd, True)
            stream.write(content)
