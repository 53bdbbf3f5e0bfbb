"""aiter's tables of dense block FP8, filled in from tables that are invented here."""

import csv
import io
import json
import math
import random
import shlex
import subprocess
import sys
from collections import Counter

import models
import pytest
from harness import environment, run

import tileplan

PLAIN, PRESHUFFLED = "a8w8_blockscale_tuned_gemm", "a8w8_blockscale_bpreshuffle_tuned_gemm"
HEADER = "gfx,cu_num,M,N,K,libtype,kernelId,splitK,us,kernelName,tflops,bw,errRatio\n"
TILES = [
    (16, 64, 256, 1),
    (64, 64, 128, 1),
    (64, 256, 128, 1),
    (128, 128, 128, 3),
    (32, 64, 512, 3),
]
KERNELS = [
    f"a8w8_blockscale_1x128x128_256x{m}x{n}x{k}_16x16_intrawave_v{v}" for m, n, k, v in TILES
]
QWEN = [models.FOLDER / "qwen3-235b-fp8", "--tp=8", "--ep"]
WEIGHTS = [(1280, 4096), (4096, 1024)]  # Its qkv_proj and o_proj.


def row(m, n, k, kernel=0, device="gfx942,304", library="ck", us="12.50"):
    return f"{device},{m},{n},{k},{library},{kernel},1,{us},{KERNELS[kernel]},1e3,2.0,0.0\n"


def random_rows(seed, weight_count=12, counts=(1, 8, 16, 48, 512, 4096), device="gfx942,304"):
    rng = random.Random(seed)
    weights = rng.sample(
        [(64 * n, 128 * k) for n in range(21, 64) for k in range(1, 60)], weight_count
    )
    return [
        row(
            m,
            n,
            k,
            rng.randrange(len(KERNELS)),
            device,
            *rng.choice([("ck", "3")] * 6 + [("asm", "3"), ("ck", "")]),
        )
        for n, k in weights
        for m in counts
    ]


@pytest.fixture
def install(tmp_path):
    def call(files):
        folder = tmp_path / "aiter/configs"
        (folder / "model_configs").mkdir(parents=True, exist_ok=True)
        (folder.parent / "__init__.py").write_text("raise SystemExit('imported')")
        for name, text in files.items():
            (folder / f"{name}.csv").write_bytes(text.encode())
        return folder

    return call


@pytest.fixture
def out(tmp_path):
    return tmp_path / "my configs"


@pytest.fixture
def export(out):
    def call(*flags, device="mi300x", model=QWEN, **variables):
        return run("tileplan", "export", *model, "--device", device, "-o", out, *flags, **variables)

    return call


def parsed(text):
    return list(csv.DictReader(io.StringIO(text)))


def finds(keys, m, n, k):
    step = 16 if m <= 256 else 32 if m <= 1024 else 64 if m <= 4096 else 128
    coarse = 8192 if m > 8192 and n > 4096 else 1 << (m - 1).bit_length()
    return any((each, n, k) in keys for each in (m, -(-m // step) * step, coarse))


def sizes(cells):
    return tuple(int(cells[name]) for name in "MNK")


def slow_choice(rows, m, n, k, is_preshuffled):
    nearest = {}
    for cells in rows:
        _, side_n, side_k, pipeline = TILES[int(cells["kernelId"])]
        is_legal = (pipeline == 1 or k > 2 * side_k) and not (
            is_preshuffled and (n % side_n or k % side_k)
        )
        if is_legal and cells["libtype"] == "ck" and cells["us"]:
            its_m, its_n, its_k = sizes(cells)
            ratios = max(its_m, 16) * its_n / (m * n), max(its_m, 16) / m, its_k / k
            far = sum(
                weight * abs(math.log2(each))
                for weight, each in zip((2, 1, 0.5), ratios, strict=True)
            )
            nearest.setdefault((its_n, its_k), []).append(
                (round(far, 9), its_n, its_k, its_m, cells["kernelName"])
            )
    votes = Counter()
    for far, *_, name in sorted(map(min, nearest.values()))[:7]:
        votes[name] += 1 / (1 + far) ** 2
    return min(votes, key=lambda name: (-round(votes[name], 9), name))


@pytest.mark.parametrize(("engine", "table"), [("vllm", PLAIN), ("sglang", PRESHUFFLED)])
@pytest.mark.parametrize("seed", [1, 2])
def test_every_row_is_kept_and_every_gap_is_filled(install, export, out, engine, table, seed):
    own = [*random_rows(seed), row(512, *WEIGHTS[0]), row(20, *WEIGHTS[1], library="cktile")]
    others = random_rows(seed, device="gfx942,80") + random_rows(seed + 9, device="gfx950,256")
    files = {
        table: HEADER + "".join(own[:9]),
        f"model_configs/x_{table}_y": HEADER + "".join(own[9:] + others),
    }
    files |= {
        f"model_configs/{table}_untuned": "M,N,K",
        "model_configs/a8w8_blockscale_tuned_fmoe": "?",
    }
    result = export("--engine", engine, "--aiter-configs", install(files))
    text, installed = (out / f"aiter/{table}.csv").read_text(), HEADER + "".join(own + others)
    assert text.startswith(installed)

    own, new = parsed(HEADER + "".join(own)), parsed(HEADER + text.removeprefix(installed))
    before = set(map(sizes, own))
    after = before | set(map(sizes, new))
    assert len(after) == len(own) + len(new)
    assert all(finds(after, m, *weight) for weight in WEIGHTS for m in range(1, 131073, 3))
    for cells in new:
        assert not finds(before, *sizes(cells))
        assert cells["kernelName"] == slow_choice(own, *sizes(cells), table == PRESHUFFLED)
        assert KERNELS[int(cells["kernelId"])] == cells["kernelName"]
        rest = [
            cells[name]
            for name in ("gfx", "cu_num", "libtype", "splitK", "us", "tflops", "bw", "errRatio")
        ]
        assert rest == ["gfx942", "304", "ck", "0", "", "", "", ""]
    assert f"{len(new)} predicted ones for qkv_proj (1280x4096), o_proj" in result.stdout
    assert "after upgrading aiter" in result.stderr

    listed = out / f"aiter/{table.replace('tuned', 'untuned')}.csv"
    assert list(map(sizes, parsed(listed.read_text()))) == list(map(sizes, new))
    lines = [
        shlex.split(line)
        for line in result.stdout.splitlines()
        if line.startswith("  ") and "blockscale" in line
    ]
    variable = "AITER_CONFIG_GEMM_A8W8_BLOCKSCALE" + "_BPRESHUFFLE" * (table == PRESHUFFLED)
    assert f"{variable}={out}/aiter/{table}.csv" in lines[0]
    flags = ["--preshuffle"] * (table == PRESHUFFLED)
    assert lines[1][2:] == ["-i", str(listed), "-o", f"{out}/aiter/{table}.csv", *flags, "--all"]


def test_a_table_of_real_size_goes_through_every_route(
    install, export, out, server, client, tmp_path, monkeypatch
):
    text = HEADER + "".join(random_rows(1, 60, range(16, 16000, 16)))
    folder = install({PLAIN: text})
    assert len(text) > 6_300_000
    path = out / f"aiter/{PLAIN}.csv"
    answer = json.loads(export("--aiter", "--json", PYTHONPATH=tmp_path).stdout)
    alone = path.read_bytes()
    assert alone.startswith(text.encode())
    assert f"AITER_CONFIG_GEMM_A8W8_BLOCKSCALE={path}" in answer["launch"]["environment"]
    assert export("--aiter-configs", folder, "--server", server.address).returncode == 0
    assert path.read_bytes() == alone
    path.unlink()

    layout = {"tensor_parallel": 8, "expert_parallel": True}
    named = client.export_configs(tileplan.Deployment(QWEN[0], **layout), aiter_configs=folder)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    assert client.export_configs(tileplan.Deployment(QWEN[0], aiter=True, **layout)) == named
    assert list(named.write(out).environment) == answer["launch"]["environment"]
    assert path.read_bytes() == alone


def test_files_with_other_columns_and_as_windows_saves_them(install, export, out):
    other = '\ufeffkernelName,note,K,N,M,cu_num,gfx\r\n\r\nx,"a,""b""",128,64,1,80,gfx942'
    export(
        "--aiter-configs",
        install({PLAIN: HEADER + row(16, 64, 128), f"model_configs/{PLAIN}_2": other}),
    )
    header, first, second, new, *_ = (out / f"aiter/{PLAIN}.csv").read_text().splitlines()
    assert (header, first) == (HEADER.strip() + ",note", row(16, 64, 128).strip() + ",")
    assert second == 'gfx942,80,1,64,128,,,,,x,,,,"a,""b"""'
    assert new == f"gfx942,304,16,1280,4096,ck,0,0,,{KERNELS[0]},,,,"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER + row(16, 64, 128, 1), "line 2: it repeats the key"),
        (HEADER.removeprefix("gfx,"), "no gfx column"),
        (HEADER + row("many", 64, 128), "line 2: m is"),
        (HEADER + row(32, 64, 128)[:20], "cut short"),
        ("", "does not name"),
    ],
)
def test_a_file_that_cannot_be_used_is_named(install, export, out, text, cause):
    result = export(
        "--aiter-configs",
        install({PLAIN: HEADER + row(16, 64, 128), f"model_configs/{PLAIN}_2": text}),
    )
    assert (result.returncode, out.exists()) == (1, False)
    assert f"{PLAIN}_2.csv" in result.stderr
    assert cause in result.stderr


def test_a_folder_that_lacks_the_table_is_refused(install, export, client):
    assert f"has no {PLAIN}.csv" in export("--aiter-configs", install({})).stderr
    with pytest.raises(tileplan.InvalidArgumentError, match=PLAIN):
        client.export_configs(tileplan.Deployment(QWEN[0]), aiter_configs=install({}))
    assert f"lacks {PLAIN}.csv" in export("--aiter-configs", install({PRESHUFFLED: HEADER})).stderr


def test_with_nothing_to_add_no_table_is_written(install, export, out):
    tuned = HEADER + "".join(row(2**power, *each) for power in range(15) for each in WEIGHTS)
    folder = install({PLAIN: tuned})
    for device, reason, has_list in [
        ("mi300x", "tuned already", False),
        ("mi355x", "no rows for this GPU", True),
    ]:
        answer = json.loads(export("--aiter-configs", folder, "--json", device=device).stdout)
        assert reason in " ".join(answer["notes"])
        assert answer["launch"]["environment"] == ["VLLM_ROCM_USE_AITER=1"]
        assert not (out / f"aiter/{PLAIN}.csv").exists()
        assert any("BLOCKSCALE" in each["variable"] for each in answer["aiter_tuners"]) == has_list


def test_deepseek_v4_in_vllm_extends_both_tables(install, export, out):
    text = HEADER + row(16, 64, 128, 1, "gfx950,256")
    model = [models.FOLDER / "deepseek-v4-flash", "--tp=8"]
    export(
        "--aiter-configs", install({PLAIN: text, PRESHUFFLED: text}), device="mi355x", model=model
    )
    plain, preshuffled = (
        {sizes(each)[1:] for each in parsed((out / f"aiter/{name}.csv").read_text())[1:]}
        for name in (PLAIN, PRESHUFFLED)
    )
    assert preshuffled == {(1536, 4096), (4096, 1024), (512, 4096)}
    assert plain == {(4096, 1024), (1024, 4096), (8192, 1024), (4096, 256)}


def test_a_tuners_result_starts_as_aiters_own_table(export, out, tmp_path):
    (package := tmp_path / "aiter/jit").mkdir(parents=True)
    (merged := tmp_path / "merged table.csv").write_text("shipped rows")
    (package / "core.py").write_text(
        f"import os\nprint('a log line')\nclass AITER_CONFIGS:\n"
        f"    AITER_CONFIG_FMOE_FILE = os.getenv('AITER_CONFIG_FMOE', {str(merged)!r})\n"
    )
    lines = export("--aiter", model=[models.FOLDER / "mixtral-8x7b", "--tp=8"]).stdout.splitlines()
    start, copy, tune, rebuild, variable = (
        next(i for i, line in enumerate(lines) if words in line)
        for words in (
            "vllm serve",
            " cp ",
            "gemm_moe_tune.py",
            "AITER_REBUILD=1",
            "export AITER_CONFIG_FMOE=",
        )
    )
    assert start < copy < tune < rebuild < variable
    variables = environment(PYTHONPATH=tmp_path, AITER_CONFIG_FMOE="stale")
    subprocess.run(["sh", "-c", lines[copy]], env=variables, check=True)
    assert (out / "aiter/tuned_fmoe.csv").read_text() == "shipped rows"


def test_each_list_is_of_a_table_that_the_engine_reads(client):
    def lists(model, **fields):
        files = client.export_configs(
            tileplan.Deployment(model, tensor_parallel=8, aiter=True, **fields)
        ).files
        return {
            each.path[6:-4]: parsed(each.content.decode())
            for each in files
            if each.kind == "aiter_list"
        }

    def in_fp8(strategy):
        group = {"weights": {"num_bits": 8, "type": "float", "strategy": strategy}}
        group["input_activations"] = {"num_bits": 8, "type": "float", "dynamic": True}
        section = {"quant_method": "compressed-tensors", "config_groups": {"group_0": group}}
        return models.config("llama-3.1-70b", quantization_config=section)

    assert lists(in_fp8("channel")).keys() == {"a8w8_bpreshuffle_untuned_gemm"}
    assert lists(in_fp8("tensor"), device="mi355x").keys() == {"bf16_untuned_gemm"}
    deepseek = models.FOLDER / "deepseek-v3"
    for fields, top_k in [({}, "8"), ({"expert_parallel": True}, "7")]:
        assert {each["topk"] for each in lists(deepseek, **fields)["untuned_fmoe"]} == {top_k}


def test_a_colon_in_the_folder_is_refused(tmp_path, client):
    result = run("tileplan", "export", *QWEN, "--device=mi300x", "--aiter", "-o", tmp_path / "a:b")
    assert (result.returncode, "colon" in result.stderr) == (1, True)
    with pytest.raises(tileplan.PreconditionError, match="colon"):
        client.export_configs(tileplan.Deployment(QWEN[0], aiter=True, tensor_parallel=4)).write(
            tmp_path / "a:b"
        )
