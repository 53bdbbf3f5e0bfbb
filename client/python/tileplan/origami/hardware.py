"""Upstream's hardware_t, as a view of a tileplan Device."""

import operator
from dataclasses import dataclass, replace
from typing import Any

from tileplan.client import default_client
from tileplan.devices import Device, worker_device
from tileplan.errors import UnavailableError
from tileplan.kernels import Problem
from tileplan.origami.types import architecture_t, data_type_t, dim3_t

# Upstream's figure, from which Inductor bounds a config's warps. The rest have 4.
_MATRIX_UNITS = {"gfx1100": 2, "gfx1150": 16, "gfx1151": 2, "gfx1153": 2, "gfx1201": 2}
# Stands in for the figures that only the server could have given.
_WITHOUT_SERVER = Device(arch="gfx942", cu_count=304, xcd_count=1, lds_bytes=64 << 10)


@dataclass
class hardware_t:
    """Takes upstream's arguments. Memory rates always follow from the architecture and clocks."""

    arch: architecture_t
    N_CU: int
    lds_capacity: int
    NUM_XCD: int
    mem1_perf_ratio: float | None = None
    mem2_perf_ratio: float | None = None
    mem3_perf_ratio: float | None = None
    L2_capacity: int = 0
    compute_clock_ghz: float = 0
    parallel_mi_cu: int = 4
    mem_bw_per_wg_coefficients: tuple[float, float, float] | None = None
    memory_mhz: int | None = None

    @property
    def CU_per_L2(self) -> int:
        return self.N_CU // self.NUM_XCD

    def to_device(self) -> Device:
        return device_from(read_hardware(self))

    def get_recommended_matrix_instruction(self, dtype: data_type_t) -> dim3_t:
        problem = Problem(1, 1, 1, dtype.value, instruction_dtype=dtype.value)
        rankings = default_client().select_kernels([problem], device=self.to_device())
        return dim3_t(*rankings[0].best.config.instruction or ())


read_hardware = operator.attrgetter(
    "arch._name_",
    "N_CU",
    "NUM_XCD",
    "lds_capacity",
    "L2_capacity",
    "compute_clock_ghz",
    "memory_mhz",
)


def device_from(values: tuple[Any, ...]) -> Device:
    arch, cu_count, xcd_count, lds_bytes, l2_bytes, core_ghz, memory_mhz = values
    return Device(
        arch=arch,
        cu_count=cu_count,
        xcd_count=xcd_count,
        lds_bytes=lds_bytes,
        l2_bytes=l2_bytes,
        core_mhz=round(core_ghz * 1000),
        memory_mhz=memory_mhz,
        source="hip",  # So that a similar profile fills the gaps.
    )


def _hardware_of(device: Device) -> hardware_t:
    return hardware_t(
        architecture_t[device.arch or ""],
        N_CU=device.cu_count or 0,
        lds_capacity=device.lds_bytes or 0,
        NUM_XCD=device.xcd_count or 0,
        L2_capacity=device.l2_bytes or 0,
        compute_clock_ghz=(device.core_mhz or 0) / 1000,
        parallel_mi_cu=_MATRIX_UNITS.get(device.arch or "", 4),
        memory_mhz=device.memory_mhz,
    )


def get_hardware_for_device(index: int | None = 0) -> hardware_t:
    """TILEPLAN_DEVICE, else torch's GPU of that index, else the server's default device."""
    return _hardware_of(default_client().resolve_device(worker_device(index)))


def get_hardware_for_arch(
    arch: architecture_t, N_CU: int, lds_capacity: int, L2_capacity: int, compute_clock_khz: int
) -> hardware_t:
    """The die count and the memory clock are those of the most similar profile."""
    device = Device(
        arch=arch.name,
        cu_count=N_CU,
        lds_bytes=lds_capacity,
        l2_bytes=L2_capacity,
        core_mhz=round(compute_clock_khz / 1000),
        source="hip",
    )
    return _hardware_of(default_client().resolve_device(device))


def device_for(torch_device: object) -> str | Device | None:
    """What a selector plans for."""
    index = getattr(torch_device, "index", torch_device)
    own = worker_device(index if isinstance(index, int) else None)
    return own or default_client()._device


def hardware_or_stand_in(device: str | Device | None) -> hardware_t:
    """For the selectors, which must carry on with no server."""
    try:
        return _hardware_of(default_client().resolve_device(device))
    except UnavailableError:
        if isinstance(device, Device) and device.arch in architecture_t.__members__:
            return _hardware_of(
                replace(_WITHOUT_SERVER, arch=device.arch, cu_count=device.cu_count)
            )
        return _hardware_of(_WITHOUT_SERVER)
