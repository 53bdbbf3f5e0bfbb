"""GPU tensors with sizes and no values: they are on PyTorch's meta device, and claim otherwise."""

import mmap
from typing import Any

import torch
import torch.utils._device
from torch import Tensor

_MAP_NORESERVE = 0x4000  # From <sys/mman.h>. Python names it only from 3.13.
# The engines use "meta" too, for tensors that take no memory. The index marks ours.
_BACKING = torch.device("meta:1")
_CONSTRUCTORS = torch.utils._device._device_constructors()

# What a GPU tensor answers without being computed. Checks of a weight's values pass.
_CLAIMS = {
    Tensor.device.__get__: torch.device("cuda:0"),
    Tensor.get_device: 0,
    Tensor.is_cuda.__get__: True,
    Tensor.is_meta.__get__: False,
    Tensor.__setitem__: None,
    **dict.fromkeys((torch.allclose, torch.equal, Tensor.allclose, Tensor.equal), True),
}
_REDUCTIONS = {torch.all: True, Tensor.all: True, torch.any: False, Tensor.any: False}
_READS = {
    *(Tensor.cpu, Tensor.item, Tensor.numpy, Tensor.tolist),
    *(Tensor.__bool__, Tensor.__float__, Tensor.__index__, Tensor.__int__),
}


def is_on_gpu(thing: Any) -> bool:
    """Only right where `OnFakeGpu` is not in force."""
    return (
        isinstance(thing, Tensor)
        and thing.is_meta
        and not hasattr(thing.untyped_storage(), "is_weightless")
    )


def _kind_of(device: Any) -> str:
    if type(device) is int:
        return "cuda"
    return str(device) if isinstance(device, str | torch.device) else ""


def _weightless(like: Any) -> Any:
    """For the true meta copy that vLLM keeps of each weight, which must not count twice."""
    tensor = torch.empty_strided(like.shape, like.stride(), dtype=like.dtype, device=_BACKING)
    tensor.untyped_storage().is_weightless = True
    return tensor


def _untouched_zeros(*args: Any, **kwargs: Any) -> Any:
    """vLLM keeps up to 40 GiB of zeros on the host. Pages that nobody touches cost nothing."""
    like = torch.zeros(*args, **kwargs | {"device": "meta"})
    pages = mmap.mmap(-1, like.nbytes + like.itemsize, mmap.MAP_PRIVATE | _MAP_NORESERVE)
    return torch.frombuffer(pages, dtype=like.dtype)[:-1].view(like.shape)


def _ones_like(tensor: Any) -> Any:
    return torch.ones((), dtype=tensor.dtype, device="cpu").expand(tensor.shape)


def _picks_columns(tensor: Any, index: Any) -> bool:
    """Marlin does this for every expert, and the meta device is slow at it."""
    match index:
        case tuple((slice(start=None, stop=None, step=None), list([first, *_]))):
            return type(first) is int and tensor.ndim == 2 and is_on_gpu(tensor)
    return False


class OnFakeGpu(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = dict(kwargs) if kwargs else {}
        if function is Tensor.cuda:
            return args[0].to(_BACKING)
        if function is Tensor.pin_memory:
            return args[0]
        if function is Tensor.copy_ and isinstance(args[1], Tensor) and args[1].is_meta:
            return args[0]
        if function is Tensor.__getitem__ and _picks_columns(*args):
            return args[0].new_empty(args[0].shape[0], len(args[1][1]))

        target = _kind_of(kwargs["device"]) if "device" in kwargs else ""
        if function is Tensor.to and len(args) > 1 and _kind_of(args[1]):
            target = _kind_of(args[1])
            if target.startswith("cuda"):
                args = (args[0], _BACKING, *args[2:])
        elif target.startswith("cuda"):
            kwargs["device"] = _BACKING
        elif not target and function in _CONSTRUCTORS:
            target = _kind_of(torch.utils._device.CURRENT_DEVICE)
        if target == "meta":
            return _weightless(function(*args, **kwargs))
        is_pinned = kwargs.pop("pin_memory", False)
        if function is torch.zeros and (is_pinned or target == "cpu"):
            return _untouched_zeros(*args, **kwargs)

        if function in _CLAIMS and args and is_on_gpu(args[0]):
            return _CLAIMS[function]
        if function in _REDUCTIONS and len(args) == 1 and not kwargs and is_on_gpu(args[0]):
            return torch.tensor(_REDUCTIONS[function], device="cpu")
        if function in (torch.unique, Tensor.unique) and is_on_gpu(args[0]):
            return args[0].new_empty(1)  # The scales of fused layers agree.
        is_read = function in _READS or (function is Tensor.to and target == "cpu")
        if is_read and is_on_gpu(args[0]):
            args = (_ones_like(args[0]), *args[1:])
        return function(*args, **kwargs)


def redirect_default_device() -> None:
    """`with torch.device("cuda")` takes effect after every mode, so `OnFakeGpu` misses it."""
    construct = torch.utils._device.DeviceContext.__init__

    def construct_redirected(context: Any, device: Any) -> None:
        construct(context, _BACKING if _kind_of(device).startswith("cuda") else device)

    torch.utils._device.DeviceContext.__init__ = construct_redirected
