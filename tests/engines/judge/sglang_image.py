"""Imports SGLang as if in its own container image, less all that needs a real GPU or a peer."""

import functools
import importlib.machinery
import importlib.metadata
import importlib.util
import os
import sys

from tileplan.describe.faked import libraries, stand_ins
from tileplan.describe.faked.stand_ins import define, define_where_present, nothing, returning

_ABSENT = (
    *("IPython", "anthropic", "blake3", "dill", "fast_hadamard_transform", "gguf", "interegular"),
    *("outlines", "partial_json_parser", "scipy", "setproctitle", "sgl_kernel", "soundfile"),
    *("tilelang", "timm", "torchaudio", "torchcodec", "uvicorn", "xxhash", "zstandard"),
)


def install(board, _architectures):
    if importlib.metadata.version("sglang").startswith("0."):
        _borrow_triton_kernels()
        # Its launcher sets this on these GPUs, before a scheduler's process imports the model.
        os.environ["SGLANG_OPT_FP8_WO_A_GEMM"] = "0"
    elif board.arch == "gfx942":
        stand_ins.for_packages("triton_kernels")
        # These hold the experts' weights, once the layer has let go of them.
        held = dict.fromkeys(("convert_layout", "wrap_torch_tensor"), lambda it, *_, **__: it)
        define("triton_kernels.tensor", **held)
        define("triton_kernels.matmul", PrecisionConfig=dict)
    sys.modules["vllm"] = None  # SGLang would borrow kernels that its images do not have.
    stand_ins.for_packages(*_ABSENT)
    stand_ins.for_operators("sgl_kernel")
    if board.is_amd:
        stand_ins.for_packages("mori")
        libraries.install_aiter(board)
    else:
        stand_ins.for_packages("deep_ep", "flash_mla", "sgl_fa3")
        libraries.install_cuda_libraries(board, deep_gemm="deep_gemm")
    define("dill", dumps=returning(b""))
    _fake_compiled_parts()
    capacity_mib = returning(board.memory_bytes / 2**20)  # In place of rocminfo and nvidia-smi.
    define_where_present(
        ("sglang.srt.utils.common", "sglang.srt.utils.device"),
        get_amdgpu_memory_capacity=capacity_mib,
        get_nvgpu_memory_capacity=capacity_mib,
    )
    importlib.import_module("sglang.srt.managers.scheduler")
    _cut_off_peers()
    _skip_values()
    importlib.import_module("sglang.srt.models.registry")  # Which imports every model.
    _skip_engram_tokenizer()


def _skip_engram_tokenizer():
    if engram := sys.modules.get("sglang.srt.layers.engram"):
        construct = engram.EngramHasher.__init__

        def construct_without_it(hasher, layout, tokenizer, pad_id, table_size):
            engram.build_compressed_token_map = returning(([0] * (pad_id + 1), table_size))
            construct(hasher, layout, tokenizer, pad_id, table_size)

        engram.EngramHasher.__init__ = construct_without_it
        engram.get_tokenizer = nothing


def _borrow_triton_kernels():
    """These releases lay out gpt-oss with OpenAI's package, of which vLLM carries a copy."""
    folder = importlib.metadata.distribution("vllm").locate_file("vllm/third_party")
    spec = importlib.machinery.PathFinder.find_spec("triton_kernels", [str(folder)])
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    # The copy lacks the newer routing, which SGLang looks for but needs only in a forward pass.
    stand_ins.for_packages("triton_kernels.tensor_details.ragged_tensor")
    for module in ("matmul_ogs", "tensor"):
        absent = stand_ins.named(f"triton_kernels.{module}")
        define(f"triton_kernels.{module}", __getattr__=functools.partial(getattr, absent))


def _fake_compiled_parts():
    from sgl_kernel.scalar_type import scalar_types

    for name, bits in {"uint4": 4, "uint4b8": 4, "uint8": 8, "uint8b128": 8}.items():
        getattr(scalar_types, name).size_bits = bits
    module = stand_ins.named("jit_module")
    module.hist_stride = returning(1)  # It sizes a small buffer.
    define_where_present(
        ("sglang.kernels.jit.utils", "sglang.jit_kernel.utils"), load_jit=returning(module)
    )


def _cut_off_peers():
    from sglang.srt.distributed.parallel_state import GroupCoordinator

    construct = GroupCoordinator.__init__

    def construct_without_communicators(group, **options):
        construct(group, **options | {name: False for name in options if name.startswith("use_")})

    GroupCoordinator.__init__ = construct_without_communicators
    define("sglang.srt.managers.tp_worker", broadcast_pyobj=lambda data, *_, **__: data)
    define_where_present(
        ["sglang.srt.distributed.bootstrap"],
        _prewarm_lm_head_all_to_all=nothing,
        _prewarm_nccl=nothing,
    )


def _skip_values():
    from sglang.srt.model_executor.model_runner import ModelRunner

    ModelRunner.init_cublas = ModelRunner.maybe_precompile_model_kernels_after_loading = nothing
    define("sglang.srt.model_loader.loader", initialize_dummy_weights=nothing)
    # Its map of experts comes back from the GPU as zeros, so one seems to have every copy.
    define("sglang.srt.eplb.expert_location", _find_nearest_expert=returning(-1))
