"""tileplan calibrate accounts for every file, row and column, and keeps what it learnt before."""

import gzip
import json

import pytest
from harness import run
from timings import HEADER, MONDAY, TUESDAY


@pytest.fixture
def calibrate(tmp_path):
    """Saves the files, and returns what was said and each problem's N, K and timings."""

    def call(files, *flags, paths=None):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        output = tmp_path / "calibration.json"
        given = [tmp_path / name for name in paths or files]
        result = run("tileplan", "calibrate", *given, "-o", output, *flags)
        problems = json.loads(output.read_text())["problems"] if output.exists() else []
        return result, {(each["n"], each["k"], len(each["timings"])) for each in problems}

    return call


BOTH = {(1280, 8192, 3), (8192, 1024, 2)}


def test_earlier_timings_are_not_lost(calibrate):
    _, monday = calibrate({"monday.csv": MONDAY})
    for files, flags in [
        ({"tuesday.csv": TUESDAY}, []),
        ({"monday.csv": MONDAY}, ["--refit", "--from-scratch"]),
    ]:
        result, problems = calibrate(files, *flags)
        assert (result.returncode, problems) == (1, monday)
        assert "3 timings" in result.stderr
        assert "--force" in result.stderr
    result, problems = calibrate({"monday.csv": MONDAY, "tuesday.csv": TUESDAY})
    assert (result.returncode, result.stderr, problems) == (0, "", BOTH)
    assert calibrate({"monday.csv": MONDAY}, "--refit", "--from-scratch", "--force")[1] == set()
    assert "holds constants" in calibrate({"monday.csv": MONDAY})[0].stderr


@pytest.mark.parametrize("joint", ["", "\ufeff", "\n"])
def test_joined_files_follow_each_header(calibrate, joint):
    swapped = TUESDAY.replace("m,n,k", "m,k,n").replace(",8192,1024,", ",1024,8192,")
    result, problems = calibrate({"joined.csv": MONDAY + joint + swapped.replace(",", ";")})
    assert (result.stderr, problems) == ("", BOTH)


@pytest.mark.parametrize(
    "text", [MONDAY + TUESDAY.replace("time_us", "ms"), MONDAY.rstrip() + TUESDAY]
)
def test_a_second_header_that_cannot_be_followed_is_refused(calibrate, text):
    result, problems = calibrate({"joined.csv": text})
    assert (result.returncode, problems) == (1, set())


def test_a_folders_other_files_are_named_and_can_be_read(calibrate):
    others = {"node2/a.csv": TUESDAY, "b.tsv": TUESDAY.replace(",", "\t")}
    others["c.csv.gz"] = gzip.compress(TUESDAY.encode())
    files = {f"runs/{name}": each for name, each in (others | {"monday.csv": MONDAY}).items()}
    result, problems = calibrate(files, paths=["runs"])
    assert problems == {(1280, 8192, 3)}
    assert all(name in result.stderr for name in ("node2", "b.tsv", "c.csv.gz"))
    for name in others:
        result, problems = calibrate({}, paths=["runs/monday.csv", f"runs/{name}"])
        assert (result.returncode, problems) == (0, BOTH)


@pytest.mark.parametrize(
    ("name", "text", "note"),
    [
        ("winners_mi300x.csv", MONDAY, "winners_mi300x.csv: by its name"),
        ("sorted.csv", MONDAY.removeprefix(HEADER) + TUESDAY, "3 lines above the header"),
        (
            "typo.csv",
            MONDAY.replace("mi300x", "mi352x"),
            '"mi352x" is no profile of gfx942, so mi300x',
        ),
        ("column.csv", MONDAY.replace("num_warps", "warps"), 'not used: "warps"'),
        ("twice.csv", MONDAY.replace("num_stages", "num_warps"), 'not used: "num_warps"'),
    ],
)
def test_what_is_not_used_is_named(calibrate, name, text, note):
    result, _ = calibrate({name: text, "tuesday.csv": TUESDAY})
    assert result.returncode == 0
    assert note in result.stderr
