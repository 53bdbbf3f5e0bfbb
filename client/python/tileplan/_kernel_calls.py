"""The Client's methods for KernelService."""

import os
import warnings
from collections.abc import Iterable
from typing import Any, cast

from tileplan import _fallback, _fork
from tileplan._decode import decode
from tileplan._in_process import Core
from tileplan._planner import Planner
from tileplan._prepared import CandidateList, Question, Questions, Selection, format_of
from tileplan._transport import Transport
from tileplan.devices import Device
from tileplan.errors import DegradedWarning, UnavailableError, at_least_one
from tileplan.kernels import (
    Choice,
    KernelConfig,
    Problem,
    Rankings,
    ScheduleItem,
    ScheduleOptions,
    Schedules,
    ShardedGemm,
)
from tileplan.table import KernelTable

DeviceRef = str | Device | None
Candidates = Iterable[KernelConfig | tuple[int, int, int]] | None


def device_or_default(of_call: DeviceRef, of_client: DeviceRef) -> DeviceRef:
    return of_call or of_client or os.environ.get("TILEPLAN_DEVICE") or None


def _ask_for_pick(key: tuple[Any, ...]) -> Question:
    names = "candidates", "device", "kernel", "triton_version", "cu_limit", "cost_model", "baseline"
    return Question(Selection(**dict(zip(names, key, strict=True))))


_questions = Questions(_ask_for_pick)


class KernelCalls:
    _planner: Planner
    _transport: Transport
    _device: DeviceRef
    _degrade: bool

    def select_kernel(
        self,
        problem: Problem,
        *,
        device: DeviceRef = None,
        kernel: str | None = None,
        triton_version: str | None = None,
        candidates: Candidates = None,
        cu_limit: int | None = None,
        cost_model: str | None = None,
        baseline: str | None = None,
    ) -> Choice:
        """The pick for one problem. Raises the problem's error, if it has one."""
        question = self._question(
            device, kernel, triton_version, candidates, cu_limit, cost_model, baseline
        )
        if problem.__class__ is Problem and (core := self._core()):
            ranking = question.rank(core, format_of(problem), problem.m, problem.n, problem.k)
            if ranking and (choices := ranking.choices):
                return cast(Choice, decode(choices[0]))
        rankings: Rankings = self._choose("SelectKernels", question.request(problem), self._degrade)
        return rankings[0].best

    def select_kernels(
        self,
        problems: Iterable[Problem],
        *,
        device: DeviceRef = None,
        kernel: str | None = None,
        triton_version: str | None = None,
        candidates: Candidates = None,
        cu_limit: int | None = None,
        cost_model: str | None = None,
        baseline: str | None = None,
        top_k: int = 1,
        explain: bool = False,
        omit_schedules: bool = False,
        schedule_options: ScheduleOptions | None = None,
        expected_fingerprint: str | None = None,
    ) -> Rankings:
        """Ranks candidates for each problem. Problems fail one by one, in `Ranking.error`.

        A candidate is a KernelConfig or just a tile. With none, the server has its own.
        Naming a `kernel`, such as "triton" or "triton_moe", gives configs that it can launch.
        Their gains are over the default of the `baseline`, which is "vllm" or else "sglang".
        """
        selection = self._question(
            device, kernel, triton_version, candidates, cu_limit, cost_model, baseline
        ).selection
        request: dict[str, Any] = {
            "selection": selection,
            "problems": list(problems),
            "top_k": at_least_one("top_k", top_k),
            "explain": explain,
            "omit_schedules": omit_schedules,
            "schedule_options": schedule_options,
            "expected_fingerprint": expected_fingerprint,
        }
        return cast(Rankings, self._choose("SelectKernels", request, self._degrade))

    def plan_kernel_table(
        self,
        problem: Problem,
        *,
        device: DeviceRef = None,
        kernel: str | None = None,
        triton_version: str | None = None,
        candidates: Candidates = None,
        cu_limit: int | None = None,
        cost_model: str | None = None,
        baseline: str | None = None,
        max_configs: int | None = None,
        expected_fingerprint: str | None = None,
    ) -> KernelTable:
        """The pick for every M from 1 to `problem.m`. Keep it, and look each batch up in it."""
        selection = self._question(
            device, kernel, triton_version, candidates, cu_limit, cost_model, baseline
        ).selection
        request = {
            "selection": selection,
            "problem": problem,
            "max_configs": at_least_one("max_configs", max_configs),
            "expected_fingerprint": expected_fingerprint,
        }
        return cast(KernelTable, self._choose("PlanKernelTable", request, self._degrade))

    def plan_schedules(
        self,
        items: Iterable[ScheduleItem],
        *,
        device: DeviceRef = None,
        cu_limit: int | None = None,
        expected_fingerprint: str | None = None,
    ) -> Schedules:
        """How to launch configs already chosen. Items fail one by one."""
        request = {
            "device": device_or_default(device, self._device),
            "cu_limit": cu_limit,
            "items": items,
            "expected_fingerprint": expected_fingerprint,
        }
        return cast(Schedules, self._planner.plan("PlanSchedules", request))

    def plan_sharded_gemm(
        self,
        problem: Problem,
        shard_count: int,
        split: str,
        *,
        uneven_policy: str = "strict",
        alignment: int = 1,
        device: DeviceRef = None,
        kernel: str | None = None,
        triton_version: str | None = None,
        candidates: Candidates = None,
        cu_limit: int | None = None,
        cost_model: str | None = None,
        baseline: str | None = None,
        top_k: int = 1,
        explain: bool = False,
        expected_fingerprint: str | None = None,
    ) -> ShardedGemm:
        """Cuts a GEMM along "n" or "k", and picks for each local shape. It never degrades."""
        request = {
            "selection": self._question(
                device, kernel, triton_version, candidates, cu_limit, cost_model, baseline
            ).selection,
            "problem": problem,
            "shard_count": shard_count,
            "split": split,
            "uneven_policy": uneven_policy,
            "alignment": at_least_one("alignment", alignment),
            "top_k": at_least_one("top_k", top_k),
            "explain": explain,
            "expected_fingerprint": expected_fingerprint,
        }
        return cast(ShardedGemm, self._planner.plan("PlanShardedGemm", request))

    def resolve_device(self, device: DeviceRef = None) -> Device:
        """The device that a call would plan for, with every figure filled in."""
        return self.plan_schedules([], device=device).device

    def _question(
        self,
        device: DeviceRef,
        kernel: str | None,
        triton_version: str | None,
        candidates: Candidates,
        cu_limit: int | None,
        cost_model: str | None,
        baseline: str | None,
    ) -> Question:
        device = device_or_default(device, self._device)
        listed = None if candidates is None else CandidateList(candidates)
        return _questions[listed, device, kernel, triton_version, cu_limit, cost_model, baseline]

    def _core(self) -> Core | None:
        try:
            return self._transport.core()
        except UnavailableError:
            return None  # The whole request meets this too, and may degrade.

    def _choose(self, method: str, request: dict[str, Any], degrade: bool) -> Any:
        """The server's answer, or the cache's, or else one from the caller's candidates."""
        try:
            return self._planner.plan(method, request)
        except UnavailableError as error:
            selection = request["selection"]
            # A caller that expects a fingerprint wants that server's answer, or none.
            if not (degrade and selection["candidates"]) or request.get("expected_fingerprint"):
                raise
            self._warn_degraded(error)
        fallback = _fallback.rank if method == "SelectKernels" else _fallback.table
        return fallback(request, self._planner.last_seen(selection["device"]))

    def _warn_degraded(self, cause: UnavailableError) -> None:
        """Gives a DegradedWarning, unless this outage has had one."""
        with _fork.lock():
            warned, self._planner.warned = self._planner.warned, True
        if not warned:
            message = f"tileplan is choosing kernels without its server: {cause}"
            warnings.warn(message, DegradedWarning, stacklevel=4)
