"""One pipeline stage of SGLang: its own scheduler, stopped before it captures graphs."""

import functools
import gc
from types import SimpleNamespace

import torch
import torch.distributed
from sglang.srt.managers import scheduler
from sglang.srt.runtime_context import get_parallel, get_schedule

from . import kernels, memory, stand_ins, verdict


class _Ready(BaseException):
    """The next thing would be a forward pass."""


class _Scheduler(scheduler.Scheduler):
    init_idle_sleeper = init_ipc_channels = init_metrics_collector = stand_ins.nothing
    init_soft_watchdog = init_tokenizer = stand_ins.nothing

    def __init__(self, args, reserved_bytes, pipe):
        self._reserved_bytes, self._pipe = reserved_bytes, pipe
        super().__init__(args, SimpleNamespace(nccl_port=1))

    def _report(self, **figures):
        self._pipe.send(("figures", figures))

    def init_memory_pools(self):
        drafts = self.draft_worker._draft_model_runners() if self.draft_worker else ()
        models = [runner.model for runner in (self.tp_worker.model_runner, *drafts)]
        gc.collect()
        self._report(
            step="cache",
            loaded_bytes=memory.allocated_bytes(),
            **memory.inventory(models),
            **kernels.chosen_in(models),
        )
        memory.reserved_bytes = self._reserved_bytes
        super().init_memory_pools()
        self._report(step="attention")

    def init_all_cuda_graphs(self):
        runner = self.tp_worker.model_runner
        backends = {runner.prefill_attention_backend_str, runner.decode_attention_backend_str}
        self._report(
            attention=sorted(backends),
            memory_fraction=round(get_schedule().mem_fraction_static, 4),
            kv_tokens=runner.max_total_num_tokens,
            max_sequence_tokens=self.model_config.context_len,
            max_sequences=runner.max_running_requests,
        )
        if runner.is_hybrid_swa:
            self._report(window_kv_tokens=runner.swa_max_total_num_tokens)
        raise _Ready


def _all_reduce(pipe, tensor, op=None, group=None, **_):
    """The stages differ, so they must really agree on the least memory and tokens."""
    ranks = torch.distributed.get_process_group_ranks(group or torch.distributed.group.WORLD)
    stages = {rank // get_parallel().tp_size for rank in ranks}
    if op == torch.distributed.ReduceOp.MIN and len(stages) > 1:
        pipe.send(("offer", tensor.tolist()))
        tensor.copy_(torch.tensor(pipe.recv(), dtype=tensor.dtype))


def serve(args, stage, reserved_bytes, pipe):
    """Sends "figures" and "offer" messages, and then "ready" or a verdict."""
    torch.distributed.all_reduce = functools.partial(_all_reduce, pipe)
    try:
        ranks = scheduler.SpawnRanks(
            world_rank=scheduler.spawn_world_rank(args, tp_rank=0, pp_rank=stage),
            dp_rank=0 if args.resolved_dict()["dp_size"] > 1 else None,
            gpu_id=0,
        )
        scheduler.publish(args, role="scheduler", ranks=ranks)
        _Scheduler(args, reserved_bytes, pipe)
    except _Ready:
        pipe.send(("ready", None))
    except BaseException as error:
        pipe.send(verdict.Ended(verdict.of(error)))
