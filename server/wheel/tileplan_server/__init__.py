"""Holds tileplan's programs in bin/, and in lib/ the module by which the client plans alone."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    """Becomes the program that this script is named for."""
    program = Path(__file__).parent / "bin" / Path(sys.argv[0]).name
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that.
    os.execv(program, [str(program), *sys.argv[1:]])
