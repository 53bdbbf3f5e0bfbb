"""The server's rules for what a GPU can run, for when there is no server to apply them.

They are those of launch_limits.cc and eligibility.cc, and tests/python/test_fallback.py holds the
two equal. Arguments are the API's own messages.
"""

from typing import Any, NamedTuple

from tileplan.errors import invalid

LEAST_LDS_BYTES = 64 << 10
_NVIDIA_RESERVED_BYTES = 1024
_MAX_TENSOR_ELEMENTS = 1 << 20
_ASYNC_PADDING = 17 / 16
_LINE_BITS = 1024
_STREAM_HINT = 4
_MAJOR_MN = 2
_CALIBRATED_ARCHS = ("gfx942", "gfx950", "gfx1201", "sm")  # Or their first letters.
_E4M3 = "f8 fp8 float8_e4m3fn fp8_e4m3 f8_fnuz float8_e4m3fnuz fp8_fnuz"
_TYPES_BY_BITS = {
    128: "c64 complex128 cdouble",
    64: "c32 complex64 cfloat f64 float64 fp64 double i64 int64 long",
    32: "f32 float32 fp32 float xf32 tf32 i32 int32 int i8x4 int8x4",
    16: "f16 float16 fp16 half bf16 bfloat16",
    8: f"{_E4M3} bf8 float8_e5m2 fp8_e5m2 bf8_fnuz float8_e5m2fnuz i8 int8 "
    "f8_bf8 bf8_f8 f8_bf8_fnuz bf8_f8_fnuz",
    6: "f6 fp6 mxfp6 bf6",
    4: "f4 fp4 mxfp4 float4_e2m1fn_x2 i4 int4",
}
_BITS = {name: bits for bits, names in _TYPES_BY_BITS.items() for name in names.split()}


class Gpu(NamedTuple):
    arch: str
    lds_bytes: int

    @property
    def is_nvidia(self) -> bool:
        return self.arch.startswith("sm")


PROFILES = {
    name: Gpu(arch, lds_kib << 10)
    for arch, lds_kib, names in [
        ("gfx90a", 64, "mi210 mi250x-die mi250-die"),
        ("gfx942", 64, "mi300a mi300x mi300x-cpx mi308x mi325x"),
        ("gfx950", 160, "mi350x mi355x mi350p"),
        ("gfx1100", 64, "rx7900xtx w7900"),
        ("gfx1151", 64, "strix-halo"),
        ("gfx1201", 64, "rx9070xt r9700"),
        ("sm80", 164, "a100"),
        ("sm86", 100, "rtx-a6000"),
        ("sm89", 100, "l40s rtx4090"),
        ("sm90", 228, "h100 h200 h100-pcie h100-nvl h20"),
        ("sm100", 228, "b200 gb200"),
        ("sm103", 228, "b300 gb300"),
        ("sm120", 100, "rtx-pro-6000 rtx5090"),
    ]
    for name in names.split()
}


def type_name(field: str, dtype: str) -> str:
    if (name := dtype.lower().removeprefix("torch.")) not in _BITS:
        raise invalid(field, f"is {dtype!r}; set it to a type that GEMM kernels take, such as bf16")
    return name


class Launch(NamedTuple):
    """A kernel on a GPU, for operands of two types."""

    gpu: Gpu
    kernel: str | None
    triton_version: tuple[int, int]
    a_dtype: str
    b_dtype: str

    def why_refused(self, problem: Any, config: Any, asks_for_origami: bool) -> str | None:
        """With a kernel, `config` has its warps and stages."""
        if self.kernel in ("triton", "triton_moe") and (
            refusal := self._why_not_compiled(config) or self._why_not_run(problem, config)
        ):
            return refusal
        if self.kernel and not asks_for_origami and self.gpu.arch.startswith(_CALIBRATED_ARCHS):
            return None
        if sum(self._step_bytes(config)) > self.gpu.lds_bytes:
            return f"needs more LDS than {self.gpu.lds_bytes} bytes"
        return None if problem.expert_count else self._why_not_scored(problem, config)

    def _step_bytes(self, config: Any) -> tuple[float, float]:
        tile = config.tile
        return tile.m * tile.k * _BITS[self.a_dtype] / 8, tile.n * tile.k * _BITS[self.b_dtype] / 8

    def _why_not_compiled(self, config: Any) -> str | None:
        m, n, k, warps = config.tile.m, config.tile.n, config.tile.k, config.num_warps
        if any(size & (size - 1) for size in (m, n, k, warps)):
            return "Triton compiles only sides and warp counts that are powers of two"
        if max(m * n, m * k, n * k) > _MAX_TENSOR_ELEMENTS:
            return f"a block in Triton holds at most {_MAX_TENSOR_ELEMENTS} elements"
        if warps > (most := 16 if self.gpu.arch.startswith("gfx9") else 32):
            return f"a workgroup has at most {most} warps"
        if not self.gpu.is_nvidia:
            return None
        if k < (least := 32 if max(_BITS[self.a_dtype], _BITS[self.b_dtype]) <= 8 else 16):
            return f"tl.dot on NVIDIA needs a K of {least} or more for these types"
        if config.waves_per_eu or config.matrix_instr_nonkdim or config.kpack > 1:
            return "waves_per_eu, matrix_instr_nonkdim and kpack are only for AMD"
        if self.gpu.arch in ("sm80", "sm86") and {self.a_dtype, self.b_dtype} & set(_E4M3.split()):
            return "Triton has no e4m3 FP8 before sm89"
        return None

    def _why_not_run(self, problem: Any, config: Any) -> str | None:
        if self.kernel == "triton_moe" and config.split_k > 1:
            return "the engines' expert kernel cannot split K"
        if _BITS[self.a_dtype] == 8 and problem.scale_block_k % config.tile.k:
            return f"a K that does not divide {problem.scale_block_k} gives wrong results"
        limit = self.gpu.lds_bytes - _NVIDIA_RESERVED_BYTES * self.gpu.is_nvidia
        if (needed := self._lds_bytes(config)) > limit:
            return f"needs {needed:.0f} bytes of LDS, and a workgroup has {limit}"
        return None

    def _lds_bytes(self, config: Any) -> float:
        step_bytes, stages = self._step_bytes(config), int(config.num_stages)
        if stages == 1:
            return sum(step_bytes) if self.gpu.is_nvidia else max(step_bytes)
        if self.gpu.arch == "gfx950" and self.triton_version >= (3, 8):
            return stages * sum(step_bytes) * _ASYNC_PADDING
        is_fp8 = _BITS[self.a_dtype] == 8 and not self.a_dtype.startswith("i")
        may_swap = self.kernel == "triton_moe" and is_fp8
        rows = max(config.tile.m, config.tile.n) if may_swap else config.tile.m
        has_extra = (
            self.gpu.arch in ("sm90", "sm100", "sm103") and rows >= 64 and config.num_warps >= 4
        )
        return (stages if has_extra else stages - 1) * sum(step_bytes)

    def _why_not_scored(self, problem: Any, config: Any) -> str | None:
        tile, instruction = config.tile, config.instruction
        is_small = problem.batch > 1 and max(problem.m, problem.n) <= 256 and problem.k < 1024
        if is_small and (tile.m < problem.m or tile.n < problem.n):
            return "splits a small batched output"
        if (instruction.m, instruction.n, instruction.k) == (1, 1, 64) and problem.m > 2:
            return "uses the 1x1x64 instruction, which needs m <= 2"
        streamed = self._streamed_hint(problem, tile)
        for hint in [streamed] if streamed else ["a_cache_hint", "b_cache_hint"]:
            if config.HasField(hint) and getattr(config, hint) != (_STREAM_HINT if streamed else 0):
                return "has the wrong cache hints"
        return None

    def _streamed_hint(self, problem: Any, tile: Any) -> str | None:
        a_bits, b_bits = _BITS[self.a_dtype], _BITS[self.b_dtype]
        if problem.k * a_bits % _LINE_BITS or tile.k * a_bits % _LINE_BITS:
            return None
        a_size, b_size = problem.m * a_bits, problem.n * b_bits
        if problem.b_major != _MAJOR_MN and problem.m <= 2 * tile.m and b_size >= 6 * a_size:
            return "b_cache_hint"
        if problem.a_major != _MAJOR_MN and problem.n <= 2 * tile.n and a_size >= 6 * b_size:
            return "a_cache_hint"
        return None
