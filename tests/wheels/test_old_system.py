"""The wheels of `./dev wheels`, on a system as old as they claim to suit."""

import re
import shutil
import subprocess
import sys
import zipfile

import pytest
from harness import ROOT, Server, environment
from installs import check_sizing, run_readme_example
from json_calls import VOCAB, call

WHEELS = sorted(ROOT.glob("build/dist/*.whl"))
TOOLS = ROOT / "build/manylinux-tools"
# The newest of each that the manylinux_2_28 policy allows.
NEWEST = {"GLIBC": (2, 28), "GCC": (7, 0, 0), "ZLIB": (1, 2, 9)}


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    assert WHEELS[1].name.endswith("-cp310-abi3-manylinux_2_28_x86_64.whl")
    with zipfile.ZipFile(WHEELS[1]) as archive:
        archive.extractall(folder)
    for program in folder.glob("*/bin/*"):
        program.chmod(0o755)
    return folder


def conda(prefix, *packages):
    channel = ["--override-channels", "-c", "conda-forge"]
    subprocess.run(["micromamba", "create", "-qy", "-p", prefix, *channel, *packages], check=True)


@pytest.fixture(scope="module")
def in_old_root(tmp_path_factory):
    """The start of a command that runs there. It has Enterprise Linux 8's glibc, and no C++."""
    root = tmp_path_factory.mktemp("root")
    conda(root / "old", "libgcc-ng=8", "zlib=1.2.11")
    conda(root / "python", "python=3.10", "pip")
    shutil.copytree(TOOLS / "x86_64-conda-linux-gnu/sysroot/lib64", root / "lib64", symlinks=True)
    for name in ("libgcc_s.so.1", "libz.so.1"):
        shutil.copy(root / "old/lib" / name, root / "lib64")
    for name in ("proc", "dev", "tmp"):
        (root / name).mkdir()
    suited = ["--only-binary=:all:"]
    suited += [f"--platform=manylinux{tag}_x86_64" for tag in ("_2_28", "2014")]
    download = [
        root / "python/bin/python",
        "-m",
        "pip",
        "download",
        "-q",
        "-d",
        root / "wheels",
        *suited,
    ]
    subprocess.run([*download, *WHEELS], check=True)
    mounts = 'mount --rbind /proc "$0/proc" && mount --rbind /dev "$0/dev" && exec chroot "$0" "$@"'
    return ["unshare", "--mount", "sh", "-c", mounts, root]


def test_no_file_asks_for_a_newer_library(unpacked):
    files = [*unpacked.glob("*/bin/*"), *unpacked.rglob("*.so*")]
    listing = subprocess.check_output(["objdump", "-p", *files], text=True)
    asked = re.findall(r" (GLIBC|GLIBCXX|CXXABI|GCC|ZLIB)_([\d.]+)$", listing, re.MULTILINE)
    assert ("GLIBC", "2.17") in asked
    for name, version in asked:
        assert tuple(map(int, version.split("."))) <= NEWEST[name], (name, version)


def test_they_install_and_size_a_model_on_glibc_2_28(in_old_root):
    def python(*words):
        command = [*in_old_root, "/python/bin/python", *words]
        return subprocess.check_output(command, text=True, env=environment(PYTHONPATH=None))

    assert python("-c", "import os; print(os.confstr('CS_GNU_LIBC_VERSION'))") == "glibc 2.28\n"
    python("-m", "pip", "install", "--no-index", "-f", "/wheels", "tileplan", "tileplan-server")
    check_sizing([*in_old_root, "/python/bin/tileplan"], env=environment())
    pick = "tileplan.Client(device='mi300x').select_kernel(tileplan.Problem(32, 7168, 8192))"
    assert python("-c", f"import tileplan; print(*{pick}.config.tile)") == "32 32 512\n"


def test_they_install_here_too(tmp_path):
    run_readme_example(tmp_path, *WHEELS)


def test_the_library_loads_and_refuses_beside_torch(unpacked):
    """torch offers the system's older C++ runtime to the whole process."""
    program = """if True:
        import torch, tileplan
        try:
            tileplan.Client(device="h200").plan_model(tileplan.Deployment(__import__("sys").argv[1]))
        except tileplan.InvalidArgumentError as error:
            print(error, int(torch.ones(4).sum()))
    """
    command = [sys.executable, "-c", program, ROOT / "README.md"]
    printed = subprocess.check_output(command, env=environment(PYTHONPATH=unpacked), text=True)
    assert re.search(r"is not JSON.* 4$", printed)


def test_its_server_gives_the_bytes_of_the_usual_build(unpacked, server):
    config = (ROOT / "tests/data/models/deepseek-v3/config.json").read_bytes()
    deployment = {"config_json": config, "device": {"name": "mi300x"}}
    with Server(bin_dir=unpacked / "tileplan_server/bin") as packed:
        answers = [each.call("SearchLayouts", deployment=deployment) for each in (packed, server)]
        assert answers[0] == answers[1]
        assert call(packed, "PlanVocab", VOCAB).json == call(server, "PlanVocab", VOCAB).json
