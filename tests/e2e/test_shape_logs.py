"""tileplan select --from."""

import json
import re
import subprocess
from pathlib import Path

import models
import pytest
from harness import BIN, ROOT, environment, run

LOGS = ROOT / "tests/data/logs"
CLEAN = "m,n,k\n32,1280,8192\n4096,8192,1024\n32,1280,8192\n"
BENCH = (LOGS / "hipblaslt.log").read_text().splitlines()[1]


@pytest.fixture
def select(tmp_path):
    def call(source, *flags):
        if not isinstance(source, Path):
            (tmp_path / "log").write_bytes(source.encode() if isinstance(source, str) else source)
            source = tmp_path / "log"
        return run("tileplan", "select", "--from", source, "--device", "mi300x", *flags)

    return call


def shapes(result, *fields):
    """Each shape as MxNxK, with its calls and those fields of its problem."""
    assert result.returncode == 0, result.stderr
    found = [(each["problem"], each["call_count"]) for each in json.loads(result.stdout)["shapes"]]
    return {("x".join(map(p.get, "mnk")), calls, *map(p.get, fields)) for p, calls in found}


def test_picks_and_shares_are_the_servers(select, server):
    found = json.loads(select(CLEAN, "--json").stdout)["shapes"]
    problems = [{"m": 4096, "n": 8192, "k": 1024}, {"m": 32, "n": 1280, "k": 8192}]
    rankings = server.call(
        "SelectKernels",
        selection={"device": {"name": "mi300x"}},
        problems=[problem | {"a_dtype": "bf16"} for problem in problems],
    ).rankings
    once, twice = (ranking.choices[0].predicted_us for ranking in rankings)
    assert [each["ranking"]["choices"][0]["predicted_us"] for each in found] == [once, twice]
    shares = [once / (once + 2 * twice), 2 * twice / (once + 2 * twice)]
    assert [each["predicted_share"] for each in found] == pytest.approx(shares)


def test_hipblaslt_is_column_major(select):
    assert shapes(select(LOGS / "hipblaslt.log", "--json"), "a_dtype", "a_major", "b_major") == {
        ("32x1280x8192", 3, "bf16", "MAJOR_K", "MAJOR_K"),
        ("4096x7168x8192", 1, "f8_fnuz", "MAJOR_K", "MAJOR_K"),
        ("64x512x128", 1, "f16", "MAJOR_K", "MAJOR_MN"),
    }


def test_tunableop(select):
    result = select(LOGS / "tunableop.csv", "--json")
    assert shapes(result, "a_dtype", "b_dtype", "out_dtype", "batch") == {
        ("32x1280x8192", 2, "bf16", "", "bf16", "1"),
        ("64x512x128", 1, "f16", "", "f16", "16"),
        ("4096x7168x8192", 1, "bf8_fnuz", "f8_fnuz", "bf16", "1"),
        ("256x128x64", 1, "f32", "", "f32", "1"),
    }
    assert result.stderr == ""


def test_aiters_lists_come_back_as_they_were_exported(select, tmp_path):
    # vLLM gives 16-bit layers to aiter only on gfx950.
    options = ["--device", "mi300x", "--engine", "sglang", "--tp", 8, "--aiter", "-o", tmp_path]
    run("tileplan", "export", models.FOLDER / "deepseek-v3", *options)
    for name, row in [
        ("untuned_fmoe.csv", ("64x256x7168", 1, "f8_fnuz", 128, 256)),
        ("a8w8_blockscale_untuned_gemm.csv", ("64x2112x7168", 1, "f8", 128, 0)),
        ("bf16_untuned_gemm.csv", ("64x16160x7168", 1, "bf16", 0, 0)),
    ]:
        path = tmp_path / "aiter" / name
        result = select(path, "--json", "--kernel", "triton")
        found = shapes(result, "a_dtype", "scale_block_k", "expert_count")
        assert row in found
        assert len(found) == len(path.read_text().splitlines()) - 1


def test_flags_fill_in_what_a_row_leaves_out(select):
    table = "m,n,k,dtype,count\n8,256,512,,5\n8,256,512,f8,2\n8,256,512,torch.half,\n"
    result = select(table, "--json", "--dtype", "f8", "--scale-block", 128)
    assert shapes(result, "a_dtype", "scale_block_k") == {
        ("8x256x512", 7, "f8", 128),
        ("8x256x512", 1, "f16", 0),
    }


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeffM;N;K\r\n32;1280;8192\r\n;;\r\n4096;8192;1024\r\n\r\n32;1280;8192",
        'Our shapes, by "layer",,\n,,\nK,M,N,note\n8192,32,1280,"a\nb"\n'
        "1024,4096,8192,\n8192,32,1280,",
        'm\tn\tk\r32\t"1,280"\t8192.0\r4 096\t8192\t1024\rm\tn\tk\r 32 \t1280\t8192\r',
        "m,n,k\n32,1280,8192\n4096,8192,1024\nk;n;m\n8192;1280;32\nTotal;;3\n",
    ],
)
def test_a_spreadsheets_csv_gives_the_same_picks(select, saved):
    assert select(saved).stdout == select(CLEAN).stdout != ""


def test_skipped_lines_are_counted_and_explained(select):
    lines = [
        "title",
        *CLEAN.splitlines(),
        "0,1,1",
        "x,1,1",
        "1,1.280,1.000",
        "1,1,1,1",
        "y" * 70000,
    ]
    lines += [BENCH.replace("bf16_r", "e8_r"), "GemmTunableOp_Half_TN,tn_1_2", BENCH[:47]]
    result = select("\n".join(lines))
    assert (result.returncode, result.stdout) == (0, select(CLEAN).stdout)
    explained = re.findall(r"skipped (\d+) lines?,.* line (\d+): (.*)", result.stderr)
    assert sum(int(count) for count, _, _ in explained) == len(lines) - 4
    reasons = {int(line): reason for _, line, reason in explained}
    for line, words in {
        1: "before any header",
        6: "m is 0",
        8: "units or thousands",
        9: "4 cells",
        10: "over the limit",
        11: '--a_type is "e8"',
        13: "cut short",
    }.items():
        assert words in reasons[line]


def test_a_refused_shape_does_not_stop_the_rest(select):
    result = select(CLEAN + f"{2**30},{2**30},{2**30}\n")
    assert (result.returncode, result.stdout) == (1, select(CLEAN).stdout)
    assert "split the problem" in result.stderr


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("", "no GEMM in it"),
        ("32,1280,8192\n", "header with m, n and k"),
        (CLEAN.encode("utf-16"), "UTF-16"),
        (Path("/nonexistent"), "No such file"),
        (LOGS, "Is a directory"),
        ("m,n,k\n" + "".join(f"{m},1,1\n" for m in range(1, 2**18 + 2)), "limit of 262144"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_file_without_usable_shapes_is_refused(select, source, words):
    result = select(source)
    assert (result.returncode, result.stdout) == (1, "")
    assert words in result.stderr


def test_a_million_lines_take_bounded_memory():
    command = [BIN / "tileplan", "select", "--from", "-", "--device", "mi300x"]
    # The sanitizer would otherwise keep what is freed.
    variables = environment(ASAN_OPTIONS="quarantine_size_mb=0")
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    block = "".join(
        f"hipblaslt-bench -m 1280 -n {m} -k 8192 --transA T\nnoise {m}\n" for m in range(1, 501)
    )
    with subprocess.Popen(command, env=variables, text=True, **pipes) as process:
        peaks_kib = []
        for blocks in (50, 950):
            process.stdin.write(block * blocks)
            status = Path(f"/proc/{process.pid}/status").read_text()
            peaks_kib.append(int(re.search(r"VmHWM:\s*(\d+)", status)[1]))
        printed, progress = process.communicate()
    assert peaks_kib[1] - peaks_kib[0] < 2048
    assert printed.startswith("500000 calls of 500 shapes")
    assert "read 750000 lines" in progress
    assert "skipped 500000 lines" in progress
