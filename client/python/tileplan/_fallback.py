"""Kernel choices for when there is no server.

They use no model. Those of the caller's candidates that the server would take are ordered by
nearness to 128x128x64, which runs fairly well anywhere.
"""

import math
import re
from collections.abc import Mapping
from typing import Any

from tileplan import _api
from tileplan._decode import decode
from tileplan._encode import encode
from tileplan._launch_rules import LEAST_LDS_BYTES, PROFILES, Gpu, Launch, type_name
from tileplan.devices import Device
from tileplan.errors import INVALID_ARGUMENT, InvalidArgumentError, ItemError, at_least_one, invalid
from tileplan.kernels import Choice, Ranking, Rankings
from tileplan.table import GroupRange, KernelTable, Range

_LEAST_SCORED_M = 16
_USUAL_TILE = (128, 128, 64)
# What these three take, every profile does, given that it has the types.
_ANY_GPU = [PROFILES[name] for name in ("mi300x", "mi355x", "h100")]
_SMALL_BATCHED_M = 256  # Origami has a rule that ends there.
_MAX_EXPERTS = 65536


def rank(fields: Mapping[str, Any], last_seen: Device | None) -> Rankings:
    """`last_seen` is what the server last made of the request's device."""
    request = _parsed("SelectKernels", fields)
    chooser = _Chooser(request.selection, fields["selection"], last_seen)
    rankings = []
    for index, problem in enumerate(request.problems):
        try:
            choices = chooser.rank(problem, f"problems[{index}]", [problem.m], request.top_k)
            rankings.append(Ranking(choices))
        except InvalidArgumentError as error:
            item = ItemError(INVALID_ARGUMENT, str(error), error.reason, error.field)
            rankings.append(Ranking((), item))
    return Rankings(tuple(rankings))


def table(fields: Mapping[str, Any], last_seen: Device | None) -> KernelTable:
    request = _parsed("PlanKernelTable", fields)
    last_m = request.problem.m
    chooser = _Chooser(request.selection, fields["selection"], last_seen)
    [choice] = chooser.rank(
        request.problem, "problem", [1, min(last_m, _SMALL_BATCHED_M), last_m], 1
    )
    return KernelTable(
        configs=(choice.config,),
        ranges=(Range(last_m, 0),),
        candidate_indices=(choice.candidate_index or 0,),
        group_ranges=(GroupRange(last_m, 1),),
    )


def _parsed(method: str, fields: Mapping[str, Any]) -> Any:
    """By way of the wire, so that the answer has the types of any other."""
    return _api.method(method).request.FromString(encode(method, fields))


def _possible_gpus(device: Any, last_seen: Device | None) -> list[Gpu]:
    is_custom = device.HasField("custom")
    described = device.custom if is_custom else last_seen or Device()
    profile = PROFILES.get((device.custom.base_profile if is_custom else device.name).lower())
    arch = (described.arch or "").lower().partition(":")[0] or (profile.arch if profile else "")
    lds_bytes = described.lds_bytes or (profile.lds_bytes if profile else LEAST_LDS_BYTES)
    return [Gpu(arch, lds_bytes)] if arch else _ANY_GPU


def _check_numbers(path: str, message: Any, positive: str) -> None:
    """None is negative, and those named are 1 or more."""
    for name in positive.split():
        at_least_one(f"{path}.{name}", getattr(message, name))
    for field, value in message.ListFields():
        if field.message_type:
            _check_numbers(f"{path}.{field.name}", value, "m n k")
        elif isinstance(value, int) and value < 0:
            raise invalid(f"{path}.{field.name}", f"is {value}; set it to 0 or more")


class _Chooser:
    def __init__(self, selection: Any, given: Mapping[str, Any], last_seen: Device | None) -> None:
        self._gpus = _possible_gpus(selection.device, last_seen)
        self._kernel = str(given["kernel"]).lower() if selection.kernel else None
        self._asks_for_origami = str(given["cost_model"]).lower() == "origami"
        version = re.match(r"(\d+)\.(\d+)(\.|$)", selection.triton_version or "3.9")
        if not version:
            raise invalid("selection.triton_version", "is not as Triton gives it, such as 3.9.0")
        self._triton_version = int(version[1]), int(version[2])
        self._candidates = selection.candidates
        for index, config in enumerate(self._candidates):
            config.tile.SetInParent()
            _check_numbers(f"selection.candidates[{index}]", config, "")
            if self._kernel:
                self._fill(config)

    def rank(self, problem: Any, path: str, ms: list[int], top_k: int) -> tuple[Choice, ...]:
        """Those that pass at each of `ms`, the last of which is the problem's own."""
        self._check(problem, path)
        a_dtype = type_name(f"{path}.a_dtype", problem.a_dtype)
        b_dtype = type_name(f"{path}.b_dtype", problem.b_dtype or a_dtype)
        if min(ms) < _LEAST_SCORED_M and not self._asks_for_origami:
            ms = [_LEAST_SCORED_M, *ms]  # The server may pad the rows.
        refusals: dict[int, str] = {}
        for gpu in self._gpus:
            launch = Launch(gpu, self._kernel, self._triton_version, a_dtype, b_dtype)
            for problem.m in ms:
                for index, config in enumerate(self._candidates):
                    if refusal := launch.why_refused(problem, config, self._asks_for_origami):
                        refusals.setdefault(index, refusal)
        if len(refusals) == len(self._candidates):
            hint = "; name the device, since each must now suit any GPU" * (len(self._gpus) > 1)
            complaint = "has no candidate that is sure to launch, and no server answers"
            message = f"{path} {complaint}; the first: {refusals[0]}{hint}"
            raise InvalidArgumentError(message, "NO_ELIGIBLE_CANDIDATE", path)
        wanted = list(map(min, (problem.m, problem.n, problem.k), _USUAL_TILE))

        def misfit(index: int) -> float:
            tile = self._candidates[index].tile
            sides = zip((tile.m, tile.n, tile.k), wanted, strict=True)
            return float(math.prod(max(side / want, want / side) for side, want in sides))

        passed = (index for index in range(len(self._candidates)) if index not in refusals)
        nearest = sorted(passed, key=misfit)[:top_k]
        return tuple(Choice(decode(self._candidates[index]), index) for index in nearest)

    def _fill(self, config: Any) -> None:
        """As the server does, but with two stages, since Triton's own default may not fit."""
        area = config.tile.m * config.tile.n
        warps = 8 if area >= 16384 and self._kernel in ("triton", "triton_moe") else 4
        if self._kernel == "triton_moe" and not self._gpus[0].is_nvidia:
            warps = 2 if area <= 512 else 4 if area < 8192 else 8
        config.num_warps = config.num_warps or warps
        config.num_stages = config.num_stages or 2
        config.split_k = config.split_k or 1

    def _check(self, problem: Any, path: str) -> None:
        has_experts = "moe" in (self._kernel or "")
        needed = "m n k" + " batch" * problem.HasField("batch")
        _check_numbers(path, problem, needed + " expert_count experts_per_token" * has_experts)
        for name in ("out_dtype", "instruction_dtype"):
            type_name(f"{path}.{name}", getattr(problem, name) or "bf16")
        if problem.scale_block_n > 1 and not problem.scale_block_k:
            raise invalid(f"{path}.scale_block_k", "is unset, though scale_block_n is set")
        used = max(problem.experts_per_token, problem.local_expert_count, problem.ungated)
        if not used <= problem.expert_count <= _MAX_EXPERTS * has_experts:
            raise invalid(f"{path}.expert_count", "does not suit the kernel, or the other counts")
        if has_experts and problem.batch > 1:
            raise invalid(f"{path}.batch", "is set, but experts are not batched")
