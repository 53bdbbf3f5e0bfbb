"""One pipeline stage of SGLang: its own scheduler, stopped before it captures graphs."""

import functools
import gc
from types import SimpleNamespace

import torch
import torch.distributed
from sglang.srt import runtime_context
from sglang.srt.managers import scheduler
from sglang.srt.server_args import ServerArgs

from tileplan.describe.faked import stand_ins

from . import kernels, memory, verdict

# 1.0 derives its settings on request, and publishes them. 0.5 writes them over the arguments.
RESOLVES_LATE = hasattr(ServerArgs, "resolve_once")


def settings_of(args):
    return args.resolved_dict() if RESOLVES_LATE else vars(args)


class _Ready(BaseException):
    """The next thing would be a forward pass."""


class _Scheduler(scheduler.Scheduler):
    init_idle_sleeper = init_ipc_channels = init_metrics_collector = stand_ins.nothing
    init_soft_watchdog = init_tokenizer = stand_ins.nothing

    def __init__(self, args, stage, reserved_bytes, pipe):
        self._reserved_bytes, self._pipe = reserved_bytes, pipe
        ports = SimpleNamespace(nccl_port=1)
        place = {"gpu_id": 0, "dp_rank": 0 if settings_of(args)["dp_size"] > 1 else None}
        if RESOLVES_LATE:
            rank = scheduler.spawn_world_rank(args, tp_rank=0, pp_rank=stage)
            ranks = scheduler.SpawnRanks(world_rank=rank, **place)
            scheduler.publish(args, role="scheduler", ranks=ranks)
            super().__init__(args, ports)
        else:
            firsts = dict.fromkeys(("attn_cp_rank", "moe_dp_rank", "moe_ep_rank", "tp_rank"), 0)
            super().__init__(args, ports, pp_rank=stage, **firsts, **place)

    def _report(self, **figures):
        self._pipe.send(("figures", figures))

    def _draft_runners(self):
        if self.draft_worker is None:
            return []
        if RESOLVES_LATE:
            return self.draft_worker._draft_model_runners()
        return [self.draft_worker.draft_worker.draft_runner]

    def init_memory_pools(self):
        models = [runner.model for runner in (self.tp_worker.model_runner, *self._draft_runners())]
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
        schedule = runtime_context.get_schedule() if RESOLVES_LATE else runner
        self._report(
            attention=sorted(backends),
            memory_fraction=round(schedule.mem_fraction_static, 4),
            kv_tokens=runner.max_total_num_tokens,
            max_sequence_tokens=self.model_config.context_len,
            max_sequences=runner.max_running_requests,
        )
        if runner.is_hybrid_swa:
            self._report(window_kv_tokens=runner.swa_max_total_num_tokens)
        raise _Ready


def _all_reduce(pipe, stage_size, tensor, op=None, group=None, **_):
    """The stages differ, so they must really agree on the least memory and tokens."""
    ranks = torch.distributed.get_process_group_ranks(group or torch.distributed.group.WORLD)
    stages = {rank // stage_size for rank in ranks}
    if op == torch.distributed.ReduceOp.MIN and len(stages) > 1:
        pipe.send(("offer", tensor.tolist()))
        tensor.copy_(torch.tensor(pipe.recv(), dtype=tensor.dtype))


def serve(args, stage, reserved_bytes, pipe):
    """Sends "figures" and "offer" messages, and then "ready" or a verdict."""
    torch.distributed.all_reduce = functools.partial(
        _all_reduce, pipe, settings_of(args)["tp_size"]
    )
    try:
        _Scheduler(args, stage, reserved_bytes, pipe)
    except _Ready:
        pipe.send(("ready", None))
    except BaseException as error:
        pipe.send(verdict.Ended(verdict.of(error)))
