"""Imports vLLM as if in its own container image, less all that needs a real GPU or a peer."""

import contextlib
import importlib.machinery
import importlib.util
import sys

import torch

from . import libraries, memory, stand_ins
from .case import GPUS_PER_NODE
from .stand_ins import define, define_where_present, nothing, returning

_ABSENT = ("blake3", "ijson", "partial_json_parser", "tilelang", "uvicorn", "watchfiles")
_ABSENT_ON_ROCM = ("flash_attn", "quark", "vllm._C", "vllm._C_stable_libtorch", "vllm._rocm_C")
_ABSENT_ON_CUDA = (
    *("vllm._C_stable_libtorch", "vllm._moe_C_stable_libtorch"),
    *("vllm._flashkda_C", "vllm._flashmla_C", "vllm._flashmla_extension_C"),
    *("vllm.vllm_flash_attn._vllm_fa2_C", "vllm.vllm_flash_attn._vllm_fa3_C"),
)
_IMPORTED_LATE = (
    *("torch._inductor.compile_fx", "torch._functorch.partitioners", "networkx"),
    *("vllm.compilation.backends", "vllm.compilation.passes.pass_manager"),
)
# The least compute capability at which each of these operators answers yes.
_CUTLASS_SUPPORT = {
    "cutlass_scaled_mm_supports_fp8": 89,
    "cutlass_scaled_mm_supports_block_fp8": 90,
    "cutlass_group_gemm_supported": 90,
    "cutlass_scaled_mm_supports_fp4": 100,
    "mxfp4_experts_quant_supported": 100,
}

Communicator = stand_ins.named("Communicator")


def install(board, architectures):
    stand_ins.for_packages(*_ABSENT, *(_ABSENT_ON_ROCM if board.is_amd else _ABSENT_ON_CUDA))
    stand_ins.for_operators("_C", "_C_cache_ops", "_moe_C", "_rocm_C")
    if board.is_amd:
        libraries.install_aiter(board)
        stand_ins.for_packages("flydsl")  # SGLang would compute with it as it is imported.
    _expose_fake_nvml()
    _fake_platform(board)
    if not board.is_amd:
        _fake_cuda_build(board)
    importlib.import_module("vllm.v1.worker.gpu.model_runner")
    _cut_off_peers()
    _skip_values()

    from vllm.model_executor.models import registry

    registry._run_in_subprocess = lambda inspect: inspect()  # A new process would have no GPU.
    _import_ahead(architectures)


def _import_ahead(architectures):
    """To save each case the time. A case that needs what fails here will meet the error itself."""
    from vllm.model_executor.layers.quantization import get_quantization_config
    from vllm.model_executor.models import registry

    for name in _IMPORTED_LATE:
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    get_quantization_config("fp8")  # Which imports every method.
    for name in architectures:
        with contextlib.suppress(Exception):
            registry.ModelRegistry._try_inspect_model_cls(name)
            registry.ModelRegistry._try_load_model_cls(name)


def _expose_fake_nvml():
    """It is found through vllm.third_party, and some releases look as `vllm` itself is imported."""
    folders = importlib.util.find_spec("vllm").submodule_search_locations
    spec = importlib.machinery.PathFinder.find_spec("vllm.third_party", folders)
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)


def _fake_platform(board):
    from vllm.platforms import current_platform

    # vLLM swallows a failure to detect the GPU, and carries on with other kernels.
    assert current_platform.get_device_capability() == board.capability
    platform = type(current_platform)
    platform.device_count = returning(GPUS_PER_NODE)
    platform.free_device_memory = lambda *_: memory.free_and_total_bytes()[0]
    platform.get_device_communicator_cls = returning(f"{__name__}.Communicator")


def _fake_cuda_build(board):
    libraries.install_cuda_libraries(board, deep_gemm="vllm.third_party.deep_gemm")
    for name, least in _CUTLASS_SUPPORT.items():
        setattr(torch.ops._C, name, least.__le__)
    torch.ops._C.cutlass_encode_and_reorder_int4b_grouped = lambda w: (w, torch.empty(0))
    torch.ops._flashkda_C.get_workspace_size = returning(1)
    # Without a compiler, vLLM passes over DeepGEMM and FlashInfer.
    define("vllm.utils.deep_gemm", _deep_gemm_nvcc_path=returning("nvcc"))
    define("vllm.utils.flashinfer", has_flashinfer_cubin=returning(True))


def _cut_off_peers():
    from vllm.distributed.device_communicators.shm_broadcast import MessageQueue

    MessageQueue.create_from_process_group = nothing
    define("vllm.config.parallel", get_open_ports_list=lambda count=5: list(range(1, count + 1)))
    define("vllm.distributed.parallel_state", _node_count=returning(1))
    torch.ops._C.minimax_allreduce_rms_qk = None  # It maps the other ranks' memory.


def _skip_values():
    from vllm.model_executor.layers.fused_moe.expert_map_manager import ExpertMapManager

    ExpertMapManager.get_compressed_map_string = returning("")  # Only for the log.
    define(
        "vllm.model_executor.model_loader.dummy_loader",
        initialize_dummy_weights=nothing,
        initialize_single_dummy_weight=nothing,
    )
    # The older model runner would run the image processor, whose files are not here.
    define_where_present(["vllm.v1.worker.gpu_model_runner"], MultiModalBudget=nothing)
    define(
        "vllm.v1.worker.gpu.buffer_utils",
        is_uva_available=returning(True),
        get_accelerator_view_from_cpu_tensor=lambda tensor: tensor.to("cuda"),
    )
