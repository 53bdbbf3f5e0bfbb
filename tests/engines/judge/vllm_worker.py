"""One rank of vLLM: its own worker, which neither profiles nor warms up."""

import gc
import threading

import torch
from vllm.model_executor.layers.sparse_attn_indexer import SparseAttnIndexer
from vllm.platforms import current_platform
from vllm.v1.serial_utils import run_method
from vllm.v1.worker import gpu_worker
from vllm.v1.worker.gpu import model_runner
from vllm.v1.worker.worker_base import CompilationTimes, WorkerWrapperBase

from tileplan.describe.faked import stand_ins

from . import kernels, memory, verdict


class Worker(gpu_worker.Worker):
    reserved_bytes = 0

    def _models(self):
        runner = self.model_runner
        drafter = getattr(runner, "speculator", None) or getattr(runner, "drafter", None)
        return [each.model for each in (runner, drafter) if hasattr(each, "model")]

    def load_model(self):
        init_model_state = model_runner.init_model_state

        # vLLM logs the model's size here, before the sampler adds tensors of its own.
        def take_inventory_first(*args, **kwargs):
            self._inventory = memory.inventory(self._models())
            return init_model_state(*args, **kwargs)

        model_runner.init_model_state = take_inventory_first
        gc.freeze()
        super().load_model()
        if not hasattr(self, "_inventory"):  # The older model runner has no such step.
            self._inventory = memory.inventory(self._models())

    def describe(self):
        layers = self.vllm_config.compilation_config.static_forward_context.values()
        backends = [each.get_attn_backend() for each in layers if hasattr(each, "get_attn_backend")]
        return {
            "loaded_bytes": int(self.model_runner.model_memory_usage),
            **self._inventory,
            "attention": sorted({backend.get_name() for backend in backends}),
            **kernels.chosen_in(self._models()),
        }

    def determine_available_memory(self):
        if torch.version.hip:
            self._call_a_sparse_indexer()
        loaded_bytes = int(self.model_runner.model_memory_usage)
        return self.requested_memory - loaded_bytes - self.reserved_bytes

    def _call_a_sparse_indexer(self):
        """Its demand for aiter comes only in the forward pass that profiling would make."""
        torch.ops.vllm.rocm_aiter_sparse_attn_indexer = stand_ins.nothing
        for layer in self.model_runner.model.modules():
            if type(layer) is SparseAttnIndexer:
                layer.forward_hip(*(torch.empty(0) for _ in range(4)))
                return

    def extensible_kv_cache_unsupported_reason(self):
        # Only the worker leaves this mode, as in the engine it sets the default utilisation.
        self.cache_config.enable_extensible_kv_cache = False

    def compile_or_warm_up_model(self):
        return CompilationTimes(0.0, 0.0)

    extend_kv_cache = stand_ins.nothing


class _Rank(WorkerWrapperBase):
    def load(self, config):
        config.parallel_config.worker_cls = f"{__name__}.Worker"
        arguments = {
            "vllm_config": config,
            "rank": self.global_rank,
            "local_rank": 0,
            "distributed_init_method": "env://",
            "is_driver_worker": True,
            "shared_worker_lock": threading.Lock(),
        }
        self.init_worker([arguments])
        self.init_device()
        self.load_model()
        current_platform.update_block_size_for_backend(config)
        return self.describe()


def serve(config, rank, reserved_bytes, pipe):
    """Answers calls until one fails. The first is taken to be of `load`."""
    Worker.reserved_bytes = reserved_bytes
    worker = _Rank(global_rank=rank)
    try:
        pipe.recv()
        pipe.send(worker.load(config))
        while True:
            pipe.send(run_method(worker, *pipe.recv()))
    except BaseException as error:
        pipe.send(verdict.Ended(verdict.of(error)))
