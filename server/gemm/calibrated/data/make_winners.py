"""Writes winners.json, the built-in neighbours, from the tuned files of vLLM and SGLang.

    pip download --no-deps -d wheels vllm==0.35.0 sglang==1.0.1
    python server/gemm/calibrated/data/make_winners.py wheels/*.whl

The same wheels give the same bytes, in whatever order they are named.
"""

import argparse
import json
import re
import sys
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

CREDIT = (
    "Tiles that the contributors to vLLM and SGLang tuned on real GPUs, from the config files of "
    "the releases below (Apache-2.0). make_winners.py writes this file."
)
# Where two engines tuned one weight, the earlier is kept.
ENGINES = ("vllm", "sglang")

# Boards with other clocks or CU counts, such as the H100 PCIe, match no profile.
BOARDS = {
    "AMD_Instinct_MI210": "mi210",
    "AMD_Instinct_MI300A": "mi300a",
    "AMD_Instinct_MI300X": "mi300x",
    "AMD_Instinct_MI308X": "mi308x",
    "AMD_Instinct_MI325X": "mi325x",
    "AMD_Instinct_MI325_OAM": "mi325x",
    "AMD_Instinct_MI350X": "mi350x",
    "AMD_Instinct_MI350_OAM": "mi350x",
    "AMD_Instinct_MI355X": "mi355x",
    "AMD_Instinct_MI355_OAM": "mi355x",
    "NVIDIA_A100-SXM4-80GB": "a100",
    "NVIDIA_H100": "h100",
    "NVIDIA_H100_80GB_HBM3": "h100",
    "NVIDIA_H200": "h200",
}
# Bits of A and B. Where two types of one width were tuned, the earlier is kept.
WIDTHS = {
    "": (16, 16),
    "fp8_w8a8": (8, 8),
    "int8_w8a8": (8, 8),
    "fp8_w8a16": (16, 8),
    "int8_w8a16": (16, 8),
    "int4_w4a16": (16, 4),
}

# A MoE file is named by its experts and their width alone. Each model gives its experts, their
# widths at the usual tensor-parallel degrees, its hidden size and its top-k. A name that several
# models share goes to the one that it was first tuned for.
MODELS = {
    "Mixtral-8x7B": (8, (1792, 3584, 7168, 14336), 4096, 2),
    "Mixtral-8x22B": (8, (2048, 4096, 8192, 16384), 6144, 2),
    "Llama-4-Scout": (16, (1024, 2048), 5120, 1),
    "DBRX": (16, (1344, 2688), 6144, 4),
    "Phi-3.5-MoE": (16, (800, 1600, 3200, 6400), 4096, 2),
    "Jamba-1.5-Mini": (16, (1792, 3584, 7168, 14336), 4096, 2),
    "Qwen1.5-MoE": (60, (176, 352, 704, 1408), 2048, 4),
    "Qwen2-57B": (64, (320, 640, 1280, 2560), 3584, 8),
    "Granite-4.0-Small": (72, (192, 384, 768), 4096, 10),
    "Llama-4-Maverick": (128, (512, 1024), 5120, 1),
    "Qwen3-235B": (128, (96, 192, 384, 768), 4096, 8),
    "gpt-oss-120b": (128, (2880,), 2880, 4),
    "GLM-4.5": (160, (192, 384), 5120, 8),
    "DeepSeek-V3": (256, (64, 128, 256, 512, 1024), 7168, 8),
    "MiniMax-M2": (256, (384,), 3072, 8),
    "Kimi-K2": (384, (128, 256, 512), 7168, 8),
    "Qwen3-Next-80B": (512, (64, 128, 256, 512), 2048, 10),
    # SGLang fuses the shared expert in as one more, to which every token goes.
    "GLM-4.5, fused": (161, (192, 384), 5120, 9),
    "DeepSeek-V3, fused": (257, (64, 128, 256, 512), 7168, 9),
    "Kimi-K2, fused": (385, (128, 256), 7168, 9),
}
_HIDDEN_AND_TOP_K = {
    (experts, n): (hidden, top_k)
    for experts, widths, hidden, top_k in MODELS.values()
    for n in widths
}

_FOLDER = re.compile(
    r"/(fused_moe|triton_utils|quantization/utils|ops/gemm|ops/quantization)/configs"
    r"(/triton_(?P<triton>\d+(_\d+)*))?$"
)
_NAME = re.compile(
    r"(E=(?P<experts>\d+),)?N=(?P<n>\d+),(K=(?P<k>\d+),)?device_name=(?P<device>[^,]*)"
    r"(,dtype=(?P<dtype>\w+))?(,block_shape=\[\d+, ?(?P<block_k>\d+)\])?"
    r"(?P<per_channel>,per_channel_quant=True)?"
)


class Weight(NamedTuple):
    """0 stands for a key that the entry does not have."""

    board: str
    kernel: str
    a_bits: int
    b_bits: int
    scale_block_k: int
    n: int
    k: int
    expert_count: int
    experts_per_token: int


class TunedFile(NamedTuple):
    # Lowest first, among the files of one weight.
    preference: tuple[object, ...]
    weight: Weight
    winners: list[list[int]]


class LeftOut(Exception):
    """Says why a file is of no use."""


def parse_release(wheel: Path) -> tuple[str, str]:
    engine, _, rest = wheel.name.partition("-")
    if engine not in ENGINES or wheel.suffix != ".whl":
        raise ValueError(f"{wheel} is not named as a wheel of {' or '.join(ENGINES)}")
    return engine, rest.partition("-")[0]


def parse_weight(engine: str, name: re.Match[str]) -> Weight:
    board, dtype = BOARDS.get(name["device"]), name["dtype"] or ""
    experts, n, k, block_k = (int(name[key] or 0) for key in ("experts", "n", "k", "block_k"))
    if board is None:
        raise LeftOut("of a device with no profile")
    if not experts:
        if not (k and block_k and dtype == "fp8_w8a8"):
            raise LeftOut("dense, but not block FP8")
        return Weight(board, "triton", 8, 8, block_k, n, k, 0, 0)
    if dtype not in WIDTHS or (block_k and not dtype):
        raise LeftOut("of a data type that the loaders never ask for")
    if engine == "sglang" and dtype == "int4_w4a16":
        n *= 2  # SGLang names the packed width.
    if (experts, n) not in _HIDDEN_AND_TOP_K:
        raise LeftOut("of an unknown model")
    hidden, top_k = _HIDDEN_AND_TOP_K[experts, n]
    return Weight(board, "triton_moe", *WIDTHS[dtype], block_k, n, hidden, experts, top_k)


def parse_winners(text: bytes) -> list[list[int]]:
    configs = {int(m): config for m, config in json.loads(text).items() if m.isdecimal()}
    if not configs or not all({"BLOCK_SIZE_M", "BLOCK_SIZE_N"} <= {*c} for c in configs.values()):
        raise LeftOut("with no tile")
    return sorted([m, c["BLOCK_SIZE_M"], c["BLOCK_SIZE_N"]] for m, c in configs.items() if m)


def _newest_first(version: str) -> list[int]:
    return [-int(part) for part in re.findall(r"\d+", version)]


def read_wheel(wheel: Path, left_out: Counter[str]) -> Iterator[TunedFile]:
    engine, version = parse_release(wheel)
    with zipfile.ZipFile(wheel) as archive:
        for path in map(PurePosixPath, archive.namelist()):
            folder = _FOLDER.search(str(path.parent))
            if not folder or path.suffix != ".json":
                continue
            try:
                if path.stem.endswith("_down"):
                    raise LeftOut("for the down GEMM alone")
                if not (name := _NAME.fullmatch(path.stem)):
                    raise LeftOut("for another kernel")
                weight, winners = parse_weight(engine, name), parse_winners(archive.read(str(path)))
            except LeftOut as reason:
                left_out[str(reason)] += 1
                continue
            except json.JSONDecodeError as error:
                raise ValueError(f"{path} in {wheel} is not JSON: {error}") from error
            preference = (
                ENGINES.index(engine),
                _newest_first(version),
                _newest_first(folder["triton"] or ""),
                list(WIDTHS).index(name["dtype"] or ""),
                bool(name["per_channel"]),
                path.name,
            )
            yield TunedFile(preference, weight, winners)


def make(wheels: Sequence[Path]) -> tuple[str, Counter[str]]:
    """The text of winners.json, and how many files were left out for each reason."""
    left_out: Counter[str] = Counter()
    files = sorted(file for wheel in wheels for file in read_wheel(wheel, left_out))
    if not files:
        raise ValueError("the wheels hold no tuned file that can be used; have the folders moved?")
    kept = {file.weight: file.winners for file in reversed(files)}
    left_out["repeating a weight"] = len(files) - len(kept)
    entries = (
        {key: value for key, value in weight._asdict().items() if value} | {"winners": winners}
        for weight, winners in sorted(kept.items())
    )
    lines = ",\n".join(json.dumps(entry, separators=(",", ":")) for entry in entries)
    releases = sorted(set(map(parse_release, wheels)), key=lambda r: (ENGINES.index(r[0]), r))
    head = json.dumps({"credit": CREDIT, "releases": [" ".join(each) for each in releases]})
    return f'{head[:-1]}, "weights": [\n{lines}\n]}}\n', +left_out


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("wheels", nargs="+", type=Path, metavar="WHEEL")
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("winners.json"))
    args = parser.parse_args()
    try:
        text, left_out = make(args.wheels)
        args.output.write_text(text)
    except zipfile.BadZipFile:
        broken = [str(wheel) for wheel in args.wheels if not zipfile.is_zipfile(wheel)]
        sys.exit(f"make_winners: {' and '.join(broken) or 'a wheel'} is damaged; download it again")
    except (OSError, ValueError) as error:
        sys.exit(f"make_winners: {error}")
    print(f"wrote {len(json.loads(text)['weights'])} weights to {args.output}")
    for reason, count in left_out.most_common():
        print(f"left out {count} files {reason}")


if __name__ == "__main__":
    main()
