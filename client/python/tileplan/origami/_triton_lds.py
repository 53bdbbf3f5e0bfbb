"""The shared memory of a Triton GEMM on AMD, which Origami's own check undercounts."""

import re

from tileplan.errors import invalid


def element_bytes(dtype: object) -> float:
    """From the first number in the type's name, as in "torch.float8_e4m3fn"."""
    bits = re.search(r"\d+", str(dtype))
    if not bits:
        raise invalid("dtype", f"is {dtype!r}; use a name with its width, such as f16")
    return int(bits[0]) / 8


def lds_bytes(
    tile: tuple[int, int, int], a_dtype: object, b_dtype: object, num_stages: int, arch: str | None
) -> float:
    """Found by compiling GEMMs with Triton 3.6 and 3.9."""
    m, n, k = tile
    a_bytes, b_bytes = m * k * element_bytes(a_dtype), n * k * element_bytes(b_dtype)
    if num_stages <= 1:
        return max(a_bytes, b_bytes)
    if arch == "gfx950":  # Its asynchronous copies take one more buffer, and some padding.
        return num_stages * (a_bytes + b_bytes) * 17 / 16
    return (num_stages - 1) * (a_bytes + b_bytes)
