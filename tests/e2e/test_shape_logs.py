"""tileplan select --from."""

import gzip
import json
import random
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
        ("a8w8_blockscale_bpreshuffle_untuned_gemm.csv", ("64x2112x7168", 1, "f8", 128, 0)),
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
        1: "under no header",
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


SMALL, LARGE = "32x1280x8192", "4096x7168x8192"
LLAMA = {("16x28672x4096", 8192), ("16x4096x14336", 8192), ("16x6144x4096", 8192)}


@pytest.mark.parametrize(
    ("name", "wanted", "note"),
    [
        ("aliases.csv", {(SMALL, 1000)}, ""),
        ("total.csv", {(SMALL, 1000), (LARGE, 1)}, '"Total", so the row sums others'),
        ("spreadsheet.csv", {(SMALL, 2500), ("64x1280x8192", 3)}, ""),
        ("uniq.log", {(SMALL, 1000), (LARGE, 1)}, ""),
        ("uniq.csv", {("128x1280x8192", 500), ("256x1280x8192", 2)}, ""),
        ("glued.log", {(SMALL, 1), (LARGE, 1)}, ""),
        ("cut.log", {(LARGE, 1)}, "stops before its types"),
        ("hipblaslt-counted.log", LLAMA | {("8192x28672x4096", 32)}, ""),
        ("hipblaslt-results.csv", {("16x6144x4096", 1)}, 'not used: "alpha", "lda"'),
        ("hipblaslt-wrapped.log", {("16x6144x4096", 1)}, ""),
    ],
)
@pytest.mark.parametrize("save", [bytes, gzip.compress, lambda text: text.replace(b"\n", b"\r\n")])
def test_logs_as_people_cut_them_down(select, name, wanted, note, save):
    result = select(save((LOGS / name).read_bytes()), "--json")
    assert shapes(result) == wanted
    assert note in result.stderr if note else not result.stderr


def test_their_types_and_layouts(select):
    fields = "a_dtype", "batch", "a_major", "b_major"
    linear = "MAJOR_K", "MAJOR_K"
    assert shapes(select(LOGS / "aliases.csv", "--json"), *fields) == {
        (SMALL, 1000, "f8", "16", *linear)
    }
    table = (LOGS / "hipblaslt-results.csv").read_text()
    worded = table.replace("transA,transB", "Trans A,Trans B")
    for source in (table, worded, "[0]:" + table.replace("\nT", "\n    T")):
        assert shapes(select(source, "--json"), *fields) == {
            ("16x6144x4096", 1, "f16", "1", *linear)
        }
    wrapped = select(LOGS / "hipblaslt-wrapped.log", "--json")
    assert shapes(wrapped, *fields) == {("16x6144x4096", 1, "bf16", "1", *linear)}


def test_aiters_notices_are_shapes_and_not_calls(select):
    result = select(LOGS / "aiter-untuned.log", "--json")
    assert shapes(result, "a_dtype", "scale_block_k") == {
        ("8192x1024x3072", 1, "f8", 128),
        ("64x6144x7168", 1, "f8", 128),
        ("32x1280x8192", 1, "f8_fnuz", 0),
        ("256x256x3072", 1, "bf16", 0),
    }
    assert "not weighted by use" in result.stderr


@pytest.mark.parametrize(
    "prefix",
    [
        "1767225600 ",
        "20260101 ",
        "12:00:01 ",
        "2026-01-01 12:00:01 ",
        "    17\t",
        "3: ",
        "1231 9:00 ",
    ],
)
def test_a_time_or_a_line_number_is_no_count(select, prefix):
    assert {calls for _, calls in shapes(select(f"{prefix}{BENCH}\n", "--json"))} == {1}


def test_no_shape_is_made_of_two_calls(select):
    first, second = (
        (LOGS / "uniq.log").read_text().replace("   1000 ", "").replace("      1 ", "").splitlines()
    )
    rng = random.Random(7470)
    text = (LOGS / "spliced.log").read_text()
    for _ in range(500):
        i, j = rng.randrange(len("hipblaslt-bench "), len(first)), rng.randrange(len(second))
        text += f"{first[:i]}{second}\n{first[i:]}\n{first[:i]}\n{first[i:]}\n"
        if j > len("hipblaslt-bench --api_method ") < i:
            text += f"{first[:i]}{second[:j]}{first[i:]}\n{second[j:]}\n"
    found = shapes(select(text, "--json"), "a_dtype")
    assert {(shape, kind) for shape, _, kind in found} == {(SMALL, "bf16"), (LARGE, "f8_fnuz")}


def test_a_command_typed_by_hand_takes_the_defaults(select):
    result = select("hipblaslt-bench -m 1280 -n 32 -k 8192\n", "--json")
    assert shapes(result, "a_dtype") == {(SMALL, 1, "f16")}


def test_only_a_whole_label_marks_a_sum(select):
    labels = ["total_proj", "Grand Total", "SUM", "total:", "summary"]
    table = "layer,m,n,k\n" + "".join(f"{label},{i + 1},64,64\n" for i, label in enumerate(labels))
    result = select(table, "--json")
    assert shapes(result) == {("1x64x64", 1), ("5x64x64", 1)}
    assert 'not used: "layer"' in result.stderr


@pytest.mark.parametrize(
    "doubtful",
    ["1.31E+05,64,64\n", "500 128,64,64\n", "rows,cols,depth\n1,2,3\n", "8,64,64k,m,n\n1,2,3\n"],
)
def test_a_row_that_could_be_misread_is_skipped_aloud(select, doubtful):
    result = select("m,n,k\n4.096E+03,64,64\n" + doubtful, "--json")
    assert shapes(result) == {("4096x64x64", 1)}
    assert "line 3" in result.stderr
