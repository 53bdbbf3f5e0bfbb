"""Turns tileplan's plans into ttnn's objects."""

from typing import Any

from tileplan.apply import pad
from tileplan.errors import invalid
from tileplan.layouts import PadPlan, ShardPlan
from tileplan.tenstorrent import CoreGrid, MatmulPlan


def core_range_set(grid: CoreGrid) -> Any:
    import ttnn

    far_corner = ttnn.CoreCoord(grid.x - 1, grid.y - 1)
    return ttnn.CoreRangeSet({ttnn.CoreRange(ttnn.CoreCoord(0, 0), far_corner)})


def mesh_mapper(plan: ShardPlan, mesh_device: Any = None) -> Any:
    """For a tensor of the plan's padded shape. With no device, the shards stay on the host."""
    import ttnn

    if len({shard.local_shape for shard in plan.shards}) > 1:
        raise invalid("plan", 'has unequal shards, which ttnn cannot hold; use the "pad" policy')
    cut_dims = [dim for dim in plan.placements if dim is not None]
    if len(set(cut_dims)) < len(cut_dims):
        raise invalid("plan", "cuts one dim twice, which ttnn cannot; use a 1-D distribution_shape")
    if mesh_device is not None and tuple(mesh_device.shape) != plan.mesh:
        raise invalid("mesh_device", f"is {tuple(mesh_device.shape)}; the plan is for {plan.mesh}")
    placements = [
        ttnn.PlacementReplicate() if dim is None else ttnn.PlacementShard(dim)
        for dim in plan.placements
    ]
    config = ttnn.MeshMapperConfig(placements, ttnn.MeshShape(list(plan.distribution_shape)))
    mesh = ttnn.MeshShape(list(plan.mesh)) if mesh_device is None else mesh_device
    return ttnn.create_mesh_mapper(mesh, config)


def from_torch(x: Any, plan: ShardPlan, mesh_device: Any = None, **options: Any) -> Any:
    """Pads `x` and distributes it. `options`, such as dtype and device, are ttnn.from_torch's."""
    import ttnn

    widths = tuple(b - a for a, b in zip(plan.shape, plan.padded_shape, strict=True))
    padded = pad(x, PadPlan(widths, plan.padded_shape, plan.fingerprint, 0))
    return ttnn.from_torch(padded, mesh_mapper=mesh_mapper(plan, mesh_device), **options)


def program_config(plan: MatmulPlan, fused_activation: Any = None) -> Any:
    import ttnn

    config = plan.program_config
    keywords = config.keywords()
    if grid := config.compute_with_storage_grid_size:
        keywords["compute_with_storage_grid_size"] = ttnn.CoreCoord(*grid)
    return getattr(ttnn, config.type)(**keywords, fused_activation=fused_activation)


def weight_memory_config(plan: MatmulPlan, k: int) -> Any:
    """Where the [k, n] weight goes: cut over the DRAM banks, or else interleaved."""
    import ttnn

    weight = plan.dram_weight
    if weight is None:
        return ttnn.DRAM_MEMORY_CONFIG
    banks = core_range_set(CoreGrid(weight.bank_count, 1))
    shards = ttnn.ShardSpec(banks, [k, weight.bank_width], ttnn.ShardOrientation.ROW_MAJOR)
    return ttnn.MemoryConfig(ttnn.TensorMemoryLayout.WIDTH_SHARDED, ttnn.BufferType.DRAM, shards)
