"""One table of configs for each weight shape, fetched once in a process's life."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module

from tileplan.client import Client
from tileplan.devices import worker_device
from tileplan.errors import UnavailableError
from tileplan.kernels import Problem
from tileplan.table import KernelTable

Config = dict[str, int]

# A larger batch takes the last config, by which point tiles have stopped growing.
_MAX_TOKENS = 16384
# Each config costs a compilation when a batch first needs it.
_MAX_CONFIGS = 8
# The engines' names for the types whose launch limits the server knows. Both 16-bit types are
# None. Grouped integer weights run in another kernel.
_DTYPES = {None: "bf16", "fp8_w8a8": "fp8", "int8_w8a8": "int8"}
_SMALLEST_SCALE_BLOCK = 32


def expert_problem(
    w1_shape: Sequence[int],
    w2_shape: Sequence[int],
    top_k: int,
    dtype: str | None,
    block_shape: Sequence[int] | None,
) -> Problem | None:
    """None unless these are the two weights of the engines' plain expert kernel.

    LoRA and packed 4-bit layers borrow the same lookup, with shapes that do not pair up.
    """
    if len(w1_shape) != 3 or len(w2_shape) != 3 or dtype not in _DTYPES:
        return None
    experts, hidden, width = w2_shape
    # SGLang may pad w1's rows.
    if w1_shape[0] != experts or w1_shape[1] not in (width, 2 * width) or w1_shape[2] < hidden:
        return None
    if block_shape and (dtype is None or min(block_shape) < _SMALLEST_SCALE_BLOCK):
        return None
    block_n, block_k = block_shape or (None, None)
    return Problem(
        _MAX_TOKENS,
        width,
        hidden,
        _DTYPES[dtype],
        out_dtype="bf16",
        scale_block_n=block_n,
        scale_block_k=block_k,
        expert_count=experts,
        experts_per_token=top_k,
        ungated=w1_shape[1] == width,
    )


def among(problem: Problem, all_experts: int) -> Problem:
    """The same experts, as one rank's share of `all_experts`."""
    if all_experts <= (problem.expert_count or 0):
        return problem
    return replace(problem, expert_count=all_experts, local_expert_count=problem.expert_count)


class Tables:
    """A failure is remembered as an answer is, so that a forward pass never waits twice."""

    def __init__(self, log: logging.Logger) -> None:
        self._log = log
        self._tables: dict[Problem, KernelTable | None] = {}
        self._dense_tables: dict[tuple[int, int, int, int], dict[int, Config] | None] = {}
        self._server_is_down = False

    def expert_config(self, problem: Problem, m: int) -> Config | None:
        """A new dict each time, as the engines change what they are given."""
        table = self._table(problem)
        return table.lookup(m).config.triton_options() if table else None

    def dense_table(self, n: int, k: int, block_n: int, block_k: int) -> dict[int, Config] | None:
        key = n, k, block_n, block_k
        if key not in self._dense_tables:
            problem = Problem(_MAX_TOKENS, n, k, "fp8", out_dtype="bf16")
            table = self._table(replace(problem, scale_block_n=block_n, scale_block_k=block_k))
            self._dense_tables[key] = _by_nearest_key(table) if table else None
        return self._dense_tables[key]

    def _table(self, problem: Problem) -> KernelTable | None:
        try:
            return self._tables[problem]
        except KeyError:
            self._tables[problem] = None  # It stays so if the fetch raises.
        if not self._server_is_down:
            self._tables[problem] = self._fetch(problem)
        return self._tables[problem]

    def _fetch(self, problem: Problem) -> KernelTable | None:
        kind = "experts" if problem.expert_count else "dense weight"
        weight = f"the {problem.a_dtype} {kind} of {problem.n}x{problem.k}"
        version = ".".join(re.findall(r"\d+", import_module("triton").__version__)[:3])
        try:
            with Client(cache_bytes=0) as client:
                table = client.plan_kernel_table(
                    problem,
                    device=worker_device(),
                    kernel="triton_moe" if problem.expert_count else "triton",
                    triton_version=version,
                    max_configs=_MAX_CONFIGS,
                )
        except UnavailableError as error:
            self._server_is_down = True
            self._log.warning("tileplan leaves new shapes to the engine until restart: %s", error)
            return None
        self._log.info(
            "tileplan predicted %d configs for %s, in place of the default (fingerprint %s)",
            len(table.configs),
            weight,
            table.fingerprint,
        )
        return table


def _by_nearest_key(table: KernelTable) -> dict[int, Config]:
    """Engines take the key nearest to M. With a key at each end of a range, that is exact."""
    ends = [each.max_m for each in table.ranges[:-1]]
    keys = sorted({1, *ends, *(end + 1 for end in ends)})
    return {m: table.lookup(m).config.triton_options() for m in keys}
