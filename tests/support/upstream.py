"""AMD's own Python package, made to run with no GPU."""

from types import SimpleNamespace

import torch
from harness import vectors

# Upstream's selector names these on import, and Debian's torch predates them.
for name in ["float8_e5m2", "float8_e4m3fn"]:
    vars(torch).setdefault(name, name)

import origami  # noqa: E402

OrigamiMatmulSelector = origami.OrigamiMatmulSelector
GPU = torch.device("cuda", 0)


def use_device(name):
    """Makes upstream's selector see one of the devices of the reference vectors."""
    row = next(row for row in vectors("devices.csv") if row["device"] == name)
    hardware = origami.hardware_t(
        getattr(origami.architecture_t, row["arch"]),
        int(row["cus"]),
        int(row["lds_bytes"]),
        int(row["xcds"]),
        *(float(row[f"{level}_bytes_per_cycle"]) for level in ["l2", "mall", "dram"]),
        int(row["l2_bytes"]),
        int(row["core_mhz"]) / 1000,
        int(row["matrix_units"]),
        (0, float(row["share_per_cu"]), 0),
    )
    origami.get_hardware_for_device = lambda _index: hardware
    return hardware


def pow2_configs():
    sides = [16, 32, 64, 128, 256]
    return [
        SimpleNamespace(kwargs={"BLOCK_M": m, "BLOCK_N": n, "BLOCK_K": k, "waves_per_eu": 1})
        for m in sides
        for n in sides
        for k in [*sides, 512]
    ]
