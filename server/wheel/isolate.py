"""Renames the symbols of the C++ libraries that auditwheel copied into a wheel.

    python isolate.py WHEEL

The loader binds a symbol to the first library in the process that offers it, whatever that file's
name. So without this, our module would call the Protobuf of a torch or a ROCm that came before it.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from auditwheel.wheeltools import InWheel

_LIBRARIES = ("libprotobuf", "libre2", "libabsl")
# What else they define is the standard library's, of which any copy will do.
_THEIR_OWN = re.compile("google|re2|absl", re.IGNORECASE)
_SUFFIX = ".tileplan"


def defined_symbols(library: Path) -> set[str]:
    listing = ["nm", "--dynamic", "--defined-only", "--format=just-symbols", str(library)]
    return set(subprocess.check_output(listing, text=True).split())


def isolate(wheel: Path) -> None:
    with InWheel(wheel, wheel) as folder, tempfile.NamedTemporaryFile("w") as names:
        bundled = list(folder.glob("*.libs/*"))
        libraries = [each for each in bundled if each.name.startswith(_LIBRARIES)]
        symbols = {symbol for each in libraries for symbol in defined_symbols(each)}
        names.writelines(f"{each} {each}{_SUFFIX}\n" for each in filter(_THEIR_OWN.search, symbols))
        names.flush()
        for file in [*bundled, *folder.glob("*/bin/*"), *folder.glob("*/lib/*/*.so")]:
            subprocess.run(["patchelf", "--rename-dynamic-symbols", names.name, file], check=True)


if __name__ == "__main__":
    isolate(Path(sys.argv[1]).resolve())
