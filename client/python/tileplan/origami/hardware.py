"""Upstream's hardware_t, as a view of a tileplan Device."""

from dataclasses import dataclass, replace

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
        return Device(
            arch=self.arch.name,
            cu_count=self.N_CU,
            xcd_count=self.NUM_XCD,
            lds_bytes=self.lds_capacity,
            l2_bytes=self.L2_capacity,
            core_mhz=round(self.compute_clock_ghz * 1000),
            memory_mhz=self.memory_mhz,
            source="hip",  # So that a similar profile fills the gaps.
        )

    def get_recommended_matrix_instruction(self, dtype: data_type_t) -> dim3_t:
        problem = Problem(1, 1, 1, dtype.value, instruction_dtype=dtype.value)
        rankings = default_client().select_kernels([problem], device=self.to_device())
        return dim3_t(*rankings[0].best.config.instruction or ())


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


def hardware_or_stand_in(torch_device: object) -> hardware_t:
    """For the selectors, which must carry on with no server."""
    index = getattr(torch_device, "index", torch_device)
    index = index if isinstance(index, int) else None
    try:
        return get_hardware_for_device(index)
    except UnavailableError:
        own = worker_device(index)
        if isinstance(own, Device) and own.arch in architecture_t.__members__:
            return _hardware_of(replace(_WITHOUT_SERVER, arch=own.arch, cu_count=own.cu_count))
        return _hardware_of(_WITHOUT_SERVER)
