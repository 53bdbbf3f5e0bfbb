"""Reads PyTorch's properties of a GPU. The tuner's bundle holds this file, but not the client."""

import os
import re
from typing import Any


def arch_of(gpu: Any) -> str:
    # A CUDA build has this property too, and puts the card's name in it.
    arch: str = getattr(gpu, "gcnArchName", gpu.name).partition(":")[0]
    is_nvidia = not arch.startswith("gfx") and hasattr(gpu, "major")
    return f"sm{gpu.major}{gpu.minor}" if is_nvidia else arch


def cu_count_of(gpu: Any) -> int:
    """On RDNA, HIP counts pairs of CUs unless told to use them singly."""
    # HIP reads its flags so: on for "true" and for any number but 0.
    pair_mode = re.match(r"true$|\s*[+-]?0*[1-9]", os.environ.get("GPU_ENABLE_WGP_MODE", "1"))
    counts_pairs = arch_of(gpu).startswith(("gfx11", "gfx120")) and pair_mode
    return int(gpu.multi_processor_count) * (2 if counts_pairs else 1)
