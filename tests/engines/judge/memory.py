"""The faked GPU's memory, which holds the live tensors and a stated reserve."""

import gc
from collections import Counter

import torch

from tileplan.describe.faked.tensors import is_on_gpu

_NOTABLE_BYTES = 200 << 20

total_bytes = 0
reserved_bytes = 0


def _by_storage(things):
    """The largest, plainest GPU tensor on each storage. Views and tied weights count once."""
    found = [thing for thing in things if issubclass(type(thing), torch.Tensor)]
    found = sorted(filter(is_on_gpu, found), key=lambda tensor: (tensor.numel(), -tensor.ndim))
    return {tensor.untyped_storage()._cdata: tensor for tensor in found}


def _bytes_of(tensors):
    return sum(tensor.untyped_storage().nbytes() for tensor in tensors)


def allocated_bytes(*_, **__):
    """Of the tensors made since the last `gc.freeze`."""
    with torch._C.DisableTorchFunction():
        return _bytes_of(_by_storage(gc.get_objects()).values())


def free_and_total_bytes(*_, **__):
    return total_bytes - reserved_bytes - allocated_bytes(), total_bytes


def inventory(models):
    """An answer's `parameter_bytes` and `other_tensors`."""
    with torch._C.DisableTorchFunction():
        parameters = _by_storage(each for model in models for each in model.parameters())
        others = Counter()
        for storage, tensor in _by_storage(gc.get_objects()).items():
            if storage not in parameters:
                shape, dtype = "x".join(map(str, tensor.shape)), str(tensor.dtype).split(".")[1]
                others[f"{shape} {dtype}"] += _bytes_of([tensor])
        return {
            "parameter_bytes": _bytes_of(parameters.values()),
            "other_tensors": {name: n for name, n in others.most_common() if n >= _NOTABLE_BYTES},
        }
