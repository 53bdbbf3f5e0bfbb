"""A drop-in for tt-metal's models.common.auto_compose."""

from typing import Any

from tileplan.apply import compose
from tileplan.client import default_client
from tileplan.errors import PreconditionError, invalid
from tileplan.layouts import ComposePlan


def extract_tensor_topology_info(tensor: Any) -> tuple[list[Any], list[int]]:
    """The tensor's placements, and its distribution shape."""
    topology = tensor.tensor_topology()
    return list(topology.placements()), list(topology.distribution_shape())


def get_device_from_tensor(tensor: Any) -> Any:
    """None for a tensor on the host."""
    return tensor.device()


def to_torch_auto_compose(tensor: Any, device: Any = None) -> Any:
    """The whole of a ttnn tensor, however it is distributed. A host tensor needs its `device`."""
    import ttnn

    dims, extents = _topology(tensor)
    if extents in ([], [1]):
        return ttnn.to_torch(tensor)
    plan = _plan(_mesh_of(tensor, device), dims, extents)
    by_cell = ttnn.get_device_tensors(tensor)
    return compose({each.cell: ttnn.to_torch(by_cell[each.cell]) for each in plan.sources}, plan)


def _infer_mesh_composer_from_topology(tensor: Any, *, device: Any = None) -> Any:
    """A composer for ttnn.to_torch, or None if one copy is the whole tensor."""
    import ttnn

    dims, extents = _topology(tensor)
    if extents in ([], [1]):
        return None
    mesh = _mesh_of(tensor, device)
    plan = _plan(mesh, dims, extents)
    if not plan.steps:
        return None
    # A composer cannot skip replicas. It can only be given a smaller grid, with the copying axes
    # left out or of extent 1, and that grid has to fall on the primary devices.
    cuts = [(dim, extent) for dim, extent in zip(dims, extents, strict=True) if dim is not None]
    if not _reads_as(plan, mesh, cuts):
        rank = len(tensor.shape)
        spare = [dim for dim in range(rank) if all(dim != cut % rank for cut, _ in cuts)]
        cuts = [
            (dim, extent) if dim is not None else (spare.pop(0), 1)
            for dim, extent in zip(dims, extents, strict=True)
            if dim is not None or spare
        ]
    if not _reads_as(plan, mesh, cuts):
        raise invalid(
            "tensor", "has a layout that no ttnn composer reads; use to_torch_auto_compose"
        )
    shape = ttnn.MeshShape([extent for _, extent in cuts])
    config = ttnn.MeshComposerConfig(dims=[dim for dim, _ in cuts], mesh_shape_override=shape)
    return ttnn.create_mesh_composer(mesh, config)


def _topology(tensor: Any) -> tuple[list[int | None], list[int]]:
    placements, extents = extract_tensor_topology_info(tensor)
    return [getattr(each, "dim", None) for each in placements], extents


def _mesh_of(tensor: Any, given: Any) -> Any:
    import ttnn

    own = get_device_from_tensor(tensor)
    if own is not None and given is not None and own != given:
        raise invalid("device", "is not the mesh that the tensor is on; leave it out")
    for mesh in (own, given):
        if mesh is not None:
            return mesh
    if (mesh := ttnn.GetDefaultDevice()) is not None:
        return mesh
    message = "Tensor is on host and no mesh_device provided; pass device, or set ttnn's default"
    raise PreconditionError(message, "NO_MESH", "device")


def _plan(mesh: Any, dims: list[int | None], extents: list[int]) -> ComposePlan:
    # A 1-D distribution takes the devices in order, whatever the mesh's shape.
    mesh_shape = extents if len(extents) == 1 else mesh.shape
    return default_client().plan_compose(mesh_shape, dims, distribution_shape=extents)


def _reads_as(plan: ComposePlan, mesh: Any, cuts: list[tuple[int, int]]) -> bool:
    other = _plan(mesh, [dim for dim, _ in cuts], [extent for _, extent in cuts])
    return [each.device_index for each in other.sources] == [
        each.device_index for each in plan.sources
    ]
