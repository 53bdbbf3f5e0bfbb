"""What each command that writes one file does to the path that it is given."""

import fcntl
import json
import os
import random
import shutil
import stat
import subprocess
import sys
import time

import models
import pytest
import timings
from harness import BIN, PATIENCE_S, ROOT, environment, run

RELEASED = ROOT / "tests/data/released"
PHI = models.FOLDER / "phi-4"
NOBODY = 65534


@pytest.fixture(params=["plan", "layouts", "calibrate", "list", "bundle"])
def kind(request):
    return request.param


@pytest.fixture
def command(kind, tmp_path, server):
    """The words before the output's path."""
    (tmp_path / "monday.csv").write_text(timings.MONDAY)
    tune = [sys.executable, "-m", "tileplan.tune", "--server", server.address, "--tokens", "8"]
    tune += ["--device", "mi300x", "--dense", "1280x8192"]
    return {
        "plan": [BIN / "tileplan", "plan", PHI, "--device", "mi300x", "--html"],
        "layouts": [BIN / "tileplan", "layouts", PHI, "--device", "mi300x", "--html"],
        "calibrate": [BIN / "tileplan", "calibrate", tmp_path / "monday.csv", "--output"],
        "list": [*tune, "--write-list"],
        "bundle": [*tune, "--bundle"],
    }[kind]


@pytest.fixture
def write(command):
    def call(path, *flags, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        words = [*command, path, *flags]
        return subprocess.run(words, env=environment(), timeout=PATIENCE_S, **options)

    return call


@pytest.mark.parametrize(
    "content",
    [
        timings.TUESDAY,
        (PHI / "config.json").read_text(),
        "<!doctype html>\n<title>tileplan: my notes</title>",
    ],
    ids=["timings", "config", "page"],
)
def test_a_file_of_the_users_is_refused_before_any_work(write, tmp_path, content):
    (path := tmp_path / "precious").write_text(content)
    refused = write(path)
    assert (refused.returncode, refused.stdout, path.read_text()) == (1, b"", content)
    assert b"--force" in refused.stderr
    assert write(path, "--force").returncode == 0
    assert path.read_bytes() != content.encode()


def test_its_own_file_is_replaced_through_a_link_with_its_mode_and_owner(write, tmp_path):
    target, link = tmp_path / "store/v1", tmp_path / "current"
    target.parent.mkdir()
    link.symlink_to("store/v1")
    assert write(link).returncode == 0  # The link leads to nothing yet.
    target.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(target, NOBODY, NOBODY)
    before = target.stat()
    (target.parent / ".tileplan-draft-0").write_text("from a run that was killed")
    assert write(link).returncode == 0
    after = target.stat()
    assert link.is_symlink()
    assert after.st_ino != before.st_ino
    assert (after.st_mode, after.st_uid, after.st_gid) == (
        before.st_mode,
        before.st_uid,
        before.st_gid,
    )
    assert list(target.parent.iterdir()) == [target]
    target.write_bytes(b"")
    assert write(target).returncode == 0


def test_a_pipe_or_a_device_is_never_replaced_or_read(write, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    refused = write(pipe)
    assert (refused.returncode, pipe.is_fifo()) == (1, True)
    assert b"nothing is reading it" in refused.stderr

    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, 1 << 20)
    assert write(pipe).returncode == 0
    with open(reader, "rb") as received:
        size = len(received.read())
    assert size > 100

    with open(tmp_path / "printed", "ab") as printed:
        assert write("/dev/stdout", stdout=printed).returncode == 0
        assert os.fstat(printed.fileno()).st_ino == (tmp_path / "printed").stat().st_ino
    assert (tmp_path / "printed").stat().st_size > size
    assert write(tmp_path, "--force").returncode == 1


def test_a_device_node_stays_one(write, tmp_path):
    try:
        os.mknod(node := tmp_path / "null", stat.S_IFCHR | 0o666, os.stat("/dev/null").st_rdev)
    except PermissionError:
        pytest.skip("only root can make a device node, or could replace one")
    write(node, "--force")
    assert node.is_char_device()


def test_what_the_release_wrote_is_replaced_without_force(tmp_path):
    for name in ("calibration.json", "page.html"):
        shutil.copyfile(RELEASED / name, tmp_path / name)
    page = run("tileplan", "plan", PHI, "--device", "mi300x", "--html", tmp_path / "page.html")
    again = run(
        "tileplan", "calibrate", RELEASED / "timings.csv", "-o", tmp_path / "calibration.json"
    )
    assert (page.returncode, again.returncode, again.stderr) == (0, 0, "")
    assert (tmp_path / "calibration.json").read_text() == (
        RELEASED / "calibration.json"
    ).read_text()


def test_of_two_calibrations_at_once_the_later_is_refused(tmp_path):
    for name, text in [("monday", timings.MONDAY), ("tuesday", timings.TUESDAY)]:
        (tmp_path / f"{name}.csv").write_text(text)
    folder = os.open(tmp_path, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    runs = [
        subprocess.Popen([BIN / "tileplan", "calibrate", name], cwd=tmp_path, env=environment())
        for name in ("monday.csv", "tuesday.csv")
    ]
    time.sleep(0.5)
    assert not (tmp_path / "calibration.json").exists()
    os.close(folder)
    assert sorted(each.wait(PATIENCE_S) for each in runs) == [0, 1]


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name[0] != ".")
    return {path.relative_to(folder): path.read_bytes() for path in paths}


@pytest.mark.parametrize("name", ["export", "calibrate"])
def test_a_run_that_is_killed_leaves_whole_files_and_the_next_succeeds(name, tmp_path):
    (out := tmp_path / "out").mkdir()
    if name == "export":
        shared = [models.FOLDER / "qwen3-235b-fp8", "--device=mi300x", "--tp=8", "--ep", "-o", out]
        variants = [[*shared, "--ignore-shipped", f"--max-configs={n}"] for n in (1, 2)]
        variants = [[*each, "--engine-version=0.35.0"] for each in variants]
    else:
        text = timings.sweep(20, 20)
        (tmp_path / "a.csv").write_text(text)
        (tmp_path / "b.csv").write_text(text.replace(".", "1."))
        variants = [[tmp_path / each, "-o", out / "c.json"] for each in ("a.csv", "b.csv")]
    wholes = []
    for flags in variants:
        assert run("tileplan", name, *flags).returncode == 0
        wholes.append(files_in(out))

    rng, interrupted_count = random.Random(7470), 0
    for turn in range(40):
        stamp = out.stat().st_mtime_ns
        words = [BIN / "tileplan", name, *variants[turn % 2]]
        with subprocess.Popen(words, env=environment(), stdout=subprocess.DEVNULL) as process:
            # The random moment is counted from its first change to the folder.
            while process.poll() is None and out.stat().st_mtime_ns == stamp:
                pass
            time.sleep(rng.choice([0, 1e-4, 1e-3, 1e-2]) * rng.random())
            process.kill()
        assert process.returncode in (0, -9)
        interrupted_count += any(out.glob(".tileplan-draft-*"))
        found = files_in(out)
        assert found.keys() == wholes[0].keys()
        assert all(found[path] in (wholes[0][path], wholes[1][path]) for path in found)
        if turn % 3:
            continue
        assert run("tileplan", name, *variants[turn % 2]).returncode == 0
        assert files_in(out) == wholes[turn % 2]
        assert not any(out.glob(".tileplan-draft-*"))
    assert interrupted_count > 0


@pytest.mark.parametrize("line", ["plan --tp 1", "layouts --gpus 2"])
def test_what_does_not_fit_is_printed_whole_and_exits_with_1(line, tmp_path):
    name, *flags = line.split()
    words = ["tileplan", name, models.FOLDER / "deepseek-v3", *flags]
    result = run(*words, "--device", "mi300x", "--json", "--html", tmp_path / "page.html")
    assert (result.returncode, (tmp_path / "page.html").exists()) == (1, True)
    assert json.loads(result.stdout)["model"]["model_type"] == "deepseek_v3"
    assert "fit" in result.stderr

    figures = {"arch": "gfx942", "cu_count": 304, "xcd_count": 8, "lds_bytes": 65536}
    figures |= {"l2_bytes": 4 << 20, "core_mhz": 2100, "memory_mhz": 1300, "memory_gb_per_s": 5300}
    (tmp_path / "no memory").write_text(json.dumps(figures))
    assert run(*words, "--device-file", tmp_path / "no memory").returncode == 0
