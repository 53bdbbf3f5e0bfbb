"""Readies vLLM for a whole start, less all that needs a real GPU or a peer."""

import contextlib
import importlib

from tileplan.describe.faked import stand_ins, vllm_image
from tileplan.describe.faked.stand_ins import define, define_where_present, nothing, returning

from . import memory
from .case import GPUS_PER_NODE

_IMPORTED_LATE = (
    *("torch._inductor.compile_fx", "torch._functorch.partitioners", "networkx"),
    *("vllm.compilation.backends", "vllm.compilation.passes.pass_manager"),
)

Communicator = stand_ins.named("Communicator")


def install(board, architectures):
    vllm_image.install(board, GPUS_PER_NODE, architectures)
    _fake_platform()
    importlib.import_module("vllm.v1.worker.gpu.model_runner")
    _cut_off_peers()
    _skip_values()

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


def _fake_platform():
    from vllm.platforms import current_platform

    platform = type(current_platform)
    platform.free_device_memory = lambda *_: memory.free_and_total_bytes()[0]
    platform.get_device_communicator_cls = returning(f"{__name__}.Communicator")


def _cut_off_peers():
    from vllm.distributed.device_communicators.shm_broadcast import MessageQueue

    MessageQueue.create_from_process_group = nothing
    define("vllm.config.parallel", get_open_ports_list=lambda count=5: list(range(1, count + 1)))
    define("vllm.distributed.parallel_state", _node_count=returning(1))


def _skip_values():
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
