"""The Client's methods for LayoutService. A layout is never guessed, so none of them degrades."""

from collections.abc import Iterable
from typing import cast

from tileplan._planner import Planner
from tileplan.errors import at_least_one, invalid
from tileplan.layouts import ComposePlan, PadPlan, ShardPlan, VocabPlan
from tileplan.tenstorrent import CoreRangePlan, MatmulPlan

Sizes = Iterable[int]


def _at_most_one(field: str, **choices: object) -> None:
    given = [name for name, value in choices.items() if value is not None]
    if len(given) > 1:
        raise invalid(field, f"is given as {' and '.join(given)}; give only one")


class LayoutCalls:
    _planner: Planner

    def plan_shards(
        self,
        shape: Sizes,
        mesh: Sizes,
        placements: Iterable[int | None],
        *,
        distribution_shape: Sizes | None = None,
        uneven_policy: str = "strict",
        alignment: int = 1,
        dtype: object = None,
        layout: str | None = None,
        expected_fingerprint: str | None = None,
    ) -> ShardPlan:
        """Cuts a tensor across a mesh. Each placement is a dim to cut, or None to replicate.

        With a `dtype`, and a `layout` of "row_major" or "tile", shards get their stored size.
        """
        has_format = dtype is not None or layout is not None
        request = {
            "shape": shape,
            "mesh": mesh,
            "placements": placements,
            "distribution_shape": distribution_shape,
            "uneven_policy": uneven_policy,
            "alignment": at_least_one("alignment", alignment),
            "format": {"dtype": dtype, "layout": layout} if has_format else None,
            "expected_fingerprint": expected_fingerprint,
        }
        return cast(ShardPlan, self._planner.plan("PlanShards", request))

    def plan_compose(
        self,
        mesh: Sizes | None,
        placements: Iterable[int | None],
        *,
        distribution_shape: Sizes | None = None,
        local_shapes: Iterable[Sizes] | None = None,
        shape: Sizes | None = None,
        expected_fingerprint: str | None = None,
    ) -> ComposePlan:
        """How to put shards back together. Give `shape` if they are uneven or padded."""
        request = {
            "mesh": mesh,
            "placements": placements,
            "distribution_shape": distribution_shape,
            "local_shapes": local_shapes,
            "shape": shape,
            "expected_fingerprint": expected_fingerprint,
        }
        return cast(ComposePlan, self._planner.plan("PlanCompose", request))

    def plan_compose_of(self, plan: ShardPlan) -> ComposePlan:
        """How to undo a shard plan."""
        return self.plan_compose(
            plan.mesh,
            plan.placements,
            distribution_shape=plan.distribution_shape,
            local_shapes=[shard.local_shape for shard in plan.shards],
            shape=plan.shape,
        )

    def plan_padding(
        self,
        shape: Sizes,
        *,
        target_shape: Sizes | None = None,
        dim: int = -1,
        size: int | None = None,
        multiple: int | None = None,
        tile_side: int | None = None,
        fill_value: float = 0,
        dtype: object = None,
        expected_fingerprint: str | None = None,
    ) -> PadPlan:
        """Pads to a `target_shape`, `dim` to a `size` or a `multiple`, or to a `tile_side`."""
        _at_most_one(
            "target", target_shape=target_shape, size=size, multiple=multiple, tile_side=tile_side
        )
        if isinstance(fill_value, int) and float(fill_value) != fill_value:
            raise invalid("fill_value", f"is {fill_value}; use a number that a double can hold")
        request = {
            "shape": shape,
            "target_shape": target_shape,
            "target_size": None if size is None else (dim, size),
            "target_multiple": None if multiple is None else (dim, multiple),
            "target_tile": None if tile_side is None else (tile_side,),
            "fill_value": fill_value,
            "dtype": dtype,
            "expected_fingerprint": expected_fingerprint,
        }
        return cast(PadPlan, self._planner.plan("PlanPadding", request))

    def plan_vocab(
        self,
        vocab_size: int,
        mesh: Sizes = (1, 1),
        *,
        padded_size: int | None = None,
        gather_axis: int = 0,
        rule: str | None = None,
        multiple: int | None = None,
        tile_side: int | None = None,
        full_mask: bool = False,
        expected_fingerprint: str | None = None,
    ) -> VocabPlan:
        """Pads a vocabulary by a `rule`, or takes its `padded_size`, and says what to mask."""
        request = {
            "vocab_size": vocab_size,
            "mesh": mesh,
            "padded_size": at_least_one("padded_size", padded_size),
            "gather_axis": gather_axis,
            "rule": rule,
            "multiple": multiple,
            "tile_side": tile_side,
            "full_mask": full_mask,
            "expected_fingerprint": expected_fingerprint,
        }
        return cast(VocabPlan, self._planner.plan("PlanVocab", request))

    def plan_core_range(
        self,
        core_count: int,
        *,
        device_grid: tuple[int, int] | None = None,
        expected_fingerprint: str | None = None,
    ) -> CoreRangePlan:
        """Lays Tenstorrent cores out in rows of eight."""
        request = {
            "core_count": core_count,
            "device_grid": device_grid,
            "expected_fingerprint": expected_fingerprint,
        }
        return cast(CoreRangePlan, self._planner.plan("PlanCoreRange", request))

    def plan_tenstorrent_matmul(
        self,
        chip: str,
        kind: str,
        *,
        m: int,
        k: int,
        n: int,
        device_grid: tuple[int, int] | None = None,
        core_rule: str | None = None,
        core_count: int | None = None,
        compute_grid: tuple[int, int] | None = None,
        fp32_accumulation: bool = False,
        dram_sharded_weight: bool = False,
        prefill_rows: int | None = None,
        num_workers_per_dram_bank: int | None = None,
        expected_fingerprint: str | None = None,
    ) -> MatmulPlan:
        """A ttnn program config. `kind` is "dram_sharded", "multicast_2d" or "multicast_1d"."""
        _at_most_one("cores", core_rule=core_rule, core_count=core_count, compute_grid=compute_grid)
        request = {
            "chip": chip,
            "kind": kind,
            "m": m,
            "k": k,
            "n": n,
            "device_grid": device_grid,
            "core_rule": core_rule,
            "core_count": core_count,
            "compute_grid": compute_grid,
            "fp32_accumulation": fp32_accumulation,
            "dram_sharded_weight": dram_sharded_weight,
            "prefill_rows": prefill_rows,
            "num_workers_per_dram_bank": num_workers_per_dram_bank,
            "expected_fingerprint": expected_fingerprint,
        }
        return cast(MatmulPlan, self._planner.plan("PlanTenstorrentMatmul", request))
