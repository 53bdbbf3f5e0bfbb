"""Records what a GPU says of itself, and times its library GEMMs, a launch and a copy.

    PYTHONPATH=tune.pyz python measure_device.py describe|time FOLDER

The first writes device.json there, and the second library.csv, in under a minute. Times are taken
as tileplan.tune takes them: from a graph, with cold weights.
"""

import csv
import ctypes
import functools
import json
import sys
from pathlib import Path

import torch
import triton

from tileplan.tune.timing import Timer

# As outputs x inputs: qkv_proj, o_proj, gate_up_proj, down_proj and lm_head.
WEIGHTS = {
    "llama-3.1-8b tp 1": [(6144, 4096), (4096, 4096), (28672, 4096), (4096, 14336), (128256, 4096)],
    "llama-3.1-70b tp 8": [(1280, 8192), (8192, 1024), (7168, 8192), (8192, 3584), (16032, 8192)],
}
TOKENS = [2**power for power in range(14)]
COPY_BYTES = [2**power for power in range(20, 33, 2)]
COLUMNS = ("operation", "model", "dtype", "m", "n", "k", "bytes", "time_us", "samples")


@triton.jit
def nothing():
    pass


def describe():
    """Call it first, as it reads the memory that a bare context leaves."""
    free_bytes, total_bytes = torch.cuda.mem_get_info()
    gpu = torch.cuda.get_device_properties(0)
    fields = {name: getattr(gpu, name) for name in dir(gpu) if not name.startswith(("_", "pci"))}
    facts = {
        "versions": {"torch": torch.__version__, "triton": triton.__version__},
        "torch": {name: value for name, value in fields.items() if isinstance(value, int | str)},
        "mem_get_info": {"free_bytes": free_bytes, "total_bytes": total_bytes},
    }
    if not torch.version.hip:
        facts["cuDeviceGetAttribute"] = driver_attributes()
    return facts


def driver_attributes():
    """By their numbers in cuda.h, less the three that give the card's place on the bus."""
    driver, value = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
    return {
        number: value.value
        for number in sorted({*range(1, 150)} - {33, 34, 50})
        if driver.cuDeviceGetAttribute(ctypes.byref(value), number, 0) == 0
    }


def copies(tensor):
    return [tensor.clone() for _ in range(max(1, min(32, (8 << 30) // tensor.nbytes)))]


def gemms(dtype, n, k):
    """A function from the tokens to the launches. FP8 has one scale for each tensor."""
    is_fp8 = dtype == "fp8"
    fp8 = torch.float8_e4m3fnuz if "gfx942" in str(torch.cuda.get_device_properties(0)) else None
    stored = (fp8 or torch.float8_e4m3fn) if is_fp8 else torch.bfloat16
    one = torch.ones((), device="cuda")
    scaled = functools.partial(torch._scaled_mm, scale_a=one, scale_b=one, out_dtype=torch.bfloat16)
    weights = copies(torch.randn(n, k, device="cuda").to(stored))

    def launches(m):
        a = torch.randn(m, k, device="cuda").to(stored)
        return [functools.partial(scaled if is_fp8 else torch.matmul, a, b.T) for b in weights]

    return launches


def cases():
    for size in COPY_BYTES:
        sources = copies(torch.randint(256, (size,), dtype=torch.uint8, device="cuda"))
        launches = [functools.partial(torch.empty_like(each).copy_, each) for each in sources]
        yield {"operation": "copy", "bytes": size}, launches
    for dtype in ("bf16", "fp8"):
        for model, weights in WEIGHTS.items():
            for n, k in weights:
                launches = gemms(dtype, n, k)
                for m in TOKENS:
                    row = {"operation": "gemm", "model": model, "dtype": dtype}
                    yield row | {"m": m, "n": n, "k": k}, launches(m)
    yield {"operation": "empty_kernel"}, [nothing[(1,)]] * 1000


def write_description(folder):
    facts = describe()
    (folder / "device.json").write_text(json.dumps(facts, indent=1) + "\n")
    print(json.dumps(facts["torch"], indent=1))


def write_times(folder):
    timer = Timer("cuda")
    with open(folder / "library.csv", "w", buffering=1) as file:
        rows = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        rows.writeheader()
        for row, launches in cases():
            launches[0]()  # A graph cannot capture a library's start or a compilation.
            outcome = timer.time(launches)
            rows.writerow(row | {"time_us": f"{outcome.time_us:.3f}", "samples": outcome.samples})


if __name__ == "__main__":
    {"describe": write_description, "time": write_times}[sys.argv[1]](Path(sys.argv[2]))
