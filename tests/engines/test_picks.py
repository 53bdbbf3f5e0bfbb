"""Real Triton compiles the server's picks, and none needs more shared memory than there is.

weights.csv has the 16-bit and FP8 weights that vLLM 0.35.0 builds for sixteen public models, on
one of eight ranks (or of the most that the model allows), with and without expert parallelism.
"""

import csv
from pathlib import Path

import fake_gpu
import on_gpu
import pytest

from tileplan.tune.plan import Shape
from tileplan.tune.planning import problem_of

TOKENS = (1, 16, 64, 256, 1024, 8192)


def shapes():
    with open(Path(__file__).with_name("weights.csv"), newline="") as file:
        for row in csv.DictReader(file):
            sizes = {name: int(cell) for name, cell in row.items() if cell.isdecimal()}
            yield from (Shape(m, dtype=row["dtype"], **sizes) for m in TOKENS)


def distinct_picks(client, device):
    """One case for each kernel and config, on a shape whose loads Triton pipelines in full."""
    cases = {}
    for kernel in ("triton", "triton_moe"):
        asked = [shape for shape in shapes() if bool(shape.experts) == (kernel == "triton_moe")]
        rankings = client.select_kernels(
            map(problem_of, asked), device=device, kernel=kernel, triton_version="3.9.0"
        )
        for shape, ranking in zip(asked, rankings, strict=True):
            config = ranking.best.config.triton_options()
            # The order in which tiles are walked takes no memory.
            knobs = tuple((config | {"GROUP_SIZE_M": 1}).items())
            key = kernel, shape.dtype.replace("fp16", "bf16"), shape.scale_block, knobs
            if key not in cases or _regularity(shape) > _regularity(cases[key][0]):
                cases[key] = shape, config
    return list(cases.values())


def _regularity(shape):
    return shape.n % 256 == 0, shape.k % 256 == 0, shape.m % 16 == 0


@pytest.mark.parametrize("arch", fake_gpu.BOARDS)
def test_every_pick_compiles_and_fits(arch, client):
    board = fake_gpu.BOARDS[arch]
    cases = distinct_picks(client, board.profile)
    built = fake_gpu.run("vllm", arch, on_gpu.build, cases).value
    print(f"{len(cases)} configs, of at most {max(each.shared_bytes for each in built)} bytes")
    assert [(case, each) for case, each in zip(cases, built, strict=True) if each.refusal] == []
    assert min(each.shared_bytes for each in built) > 0


def test_a_config_that_does_not_fit_is_seen():
    tile = {"BLOCK_SIZE_M": 64, "BLOCK_SIZE_N": 64, "BLOCK_SIZE_K": 256, "GROUP_SIZE_M": 1}
    cases = [(Shape(64, 256, 1024), tile | {"num_warps": 4, "num_stages": s}) for s in (2, 3)]
    fitting, too_large = fake_gpu.run("tileplan", "gfx942", on_gpu.build, cases).value
    assert fitting == (65536, None)
    assert "shared memory, Required: 131072" in too_large.refusal
