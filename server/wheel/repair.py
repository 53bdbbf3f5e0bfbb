"""Copies a wheel's libraries into it, but for glibc, libgcc and zlib, and renames their symbols.

    python repair.py WHEEL FOLDER [PLATFORM]

The loader binds a symbol to the first library in the process that offers it, whatever that file's
name. So without the renaming, our module would call the Protobuf of a torch that came before it,
and the system's libcurl would call our OpenSSL.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from auditwheel.wheeltools import InWheel

_SUFFIX = ".tileplan"
_OF_EVERY_SYSTEM = re.compile(r"lib(c|dl|gcc_s|m|pthread|resolv|rt|z)\.so")
# auditwheel leaves this to the system, and an old system's is too old for our libraries.
_RUNTIME = "libstdc++.so.6"
_OWN_RUNTIME = "libstdc++-tileplan.so.6"
# Its versions become our copy's too, or they would be taken for what the system must have. The
# loader matches them as text, and the same change in every file keeps them matched.
_RUNTIME_VERSION = re.compile(rb"(?<=\0)(GLIBCXX|CXXABI)(?=_(\d|TM_|FLOAT128))")


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def programs_in(folder: Path) -> list[Path]:
    return [*folder.glob("*/bin/*"), *folder.glob("*/lib/*/*.so")]


def defined_symbols(library: Path) -> set[str]:
    rows = [line.split() for line in output_of("nm", "-D", "--defined-only", library).splitlines()]
    # Those of kind A name the library's versions.
    return {name.partition("@")[0] for _, kind, name in rows if kind != "A"}


def stage_libraries(files: list[Path], stage: Path) -> None:
    """Copies what `files` load to `stage`, and points all at those copies and our own runtime."""
    listing = output_of("ldd", *files)
    found = dict(re.findall(r"^\s*(\S+) => (/.*) \(", listing, re.MULTILINE))
    copies = []
    for name, path in found.items():
        if not _OF_EVERY_SYSTEM.match(name):
            copies.append(stage / (_OWN_RUNTIME if name == _RUNTIME else name))
            subprocess.run(["strip", "--strip-unneeded", "-o", copies[-1], path], check=True)
    with tempfile.NamedTemporaryFile("w") as names:
        symbols = {symbol for each in copies for symbol in defined_symbols(each)}
        names.writelines(f"{each} {each}{_SUFFIX}\n" for each in sorted(symbols))
        names.flush()
        for file in [*files, *copies]:
            output_of("patchelf", "--rename-dynamic-symbols", names.name, file)
            output_of("patchelf", "--replace-needed", _RUNTIME, _OWN_RUNTIME, file)
            output_of("patchelf", "--set-rpath", stage, file)
            file.write_bytes(_RUNTIME_VERSION.sub(lambda name: name[0].lower(), file.read_bytes()))
    output_of("patchelf", "--set-soname", _OWN_RUNTIME, stage / _OWN_RUNTIME)


def repair(wheel: Path, folder: Path, platform: str = "auto") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        stage = Path(scratch)
        with InWheel(wheel, stage / wheel.name) as content:
            stage_libraries(programs_in(Path(content).resolve()), stage)
        flags = ["--plat", platform, "--only-plat"] if platform != "auto" else []
        command = ["auditwheel", "repair", *flags, "-w", str(folder), str(stage / wheel.name)]
        result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        sys.exit(result.stderr)


if __name__ == "__main__":
    repair(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), *sys.argv[3:])
