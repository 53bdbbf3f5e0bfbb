"""Devices and servers. The fields are those of device.proto, which documents them."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass

from tileplan import _programs
from tileplan._display import brief
from tileplan._torch_gpu import arch_of, cu_count_of
from tileplan.errors import PreconditionError


@dataclass(frozen=True, slots=True)
class MatrixRates:
    at_16_bits: int = 0
    at_8_bits: int = 0
    at_4_bits: int = 0


@dataclass(frozen=True, slots=True)
class Links:
    gpus_per_node: int = 0
    node_gb_per_s: float = 0
    network_gb_per_s: float = 0
    point_to_point: bool = False


@brief("name arch cu_count")
@dataclass(frozen=True, slots=True)
class Device:
    """A GPU, or one partition of one. `base_profile` fills whatever is left out."""

    name: str | None = None
    arch: str | None = None
    cu_count: int | None = None
    xcd_count: int | None = None
    lds_bytes: int | None = None
    l2_bytes: int | None = None
    core_mhz: int | None = None
    memory_mhz: int | None = None
    memory_bytes: int | None = None
    base_profile: str | None = None
    memory_gb_per_s: int | None = None
    source: str | None = None
    unconfirmed: tuple[str, ...] = ()
    flops_per_cycle: MatrixRates | None = None
    links: Links | None = None

    @classmethod
    def from_torch(cls, index: int | None = None, base_profile: str | None = None) -> "Device":
        """This process's GPU, for a server on another machine.

        PyTorch does not report dies, nor always the clocks. The server takes those from
        `base_profile`, or else from the most similar profile, scaled to a partition.
        """
        import torch

        gpu = torch.cuda.get_device_properties(
            torch.cuda.current_device() if index is None else index
        )
        arch = arch_of(gpu)
        lds_property = "shared_memory_per_" + (
            "multiprocessor" if arch.startswith("sm") else "block"
        )
        return cls(
            name=gpu.name,
            arch=arch,
            cu_count=cu_count_of(gpu),
            lds_bytes=getattr(gpu, lds_property, None),
            l2_bytes=getattr(gpu, "L2_cache_size", None),
            core_mhz=getattr(gpu, "clock_rate", 0) // 1000,
            memory_mhz=getattr(gpu, "memory_clock_rate", 0) // 1000,
            memory_bytes=gpu.total_memory,
            base_profile=base_profile,
            source="cuda" if arch.startswith("sm") else "hip",
        )

    @classmethod
    def from_probe(cls, index: int = 0, timeout_s: float = 10) -> "Device":
        """One of this machine's GPUs, from tileplan-probe. This process never loads the driver."""
        program = _programs.find("tileplan-probe") or "tileplan-probe"
        try:
            report = json.loads(subprocess.check_output([program], timeout=timeout_s))
        except (OSError, subprocess.SubprocessError) as error:
            raise PreconditionError(f"tileplan-probe failed: {error}", "NO_DEVICE") from error
        if not 0 <= index < len(report["devices"]):
            notes = "".join(f"; {note}" for note in report["notes"])
            raise PreconditionError(f"tileplan-probe found no GPU {index}{notes}", "NO_DEVICE")
        known = {k: v for k, v in report["devices"][index].items() if k in cls.__slots__}
        if "links" in known:
            known["links"] = Links(**known["links"])
        return cls(**known, source=report["source"])


def worker_device(index: int | None = None) -> str | Device | None:
    """What a drop-in plans for: TILEPLAN_DEVICE, else torch's GPU, else the server's default."""
    if name := os.environ.get("TILEPLAN_DEVICE"):
        return name
    torch = sys.modules.get("torch")
    return Device.from_torch(index) if torch and torch.cuda.is_available() else None


@brief("detected profiles")
@dataclass(frozen=True, slots=True)
class DeviceList:
    detected: tuple[Device, ...]
    profiles: tuple[Device, ...]
    default_device: Device | None


@dataclass(frozen=True, slots=True)
class Limits:
    max_request_bytes: int
    max_reply_bytes: int
    max_problems: int
    max_candidates: int
    max_cu_count: int
    max_mesh_devices: int
    max_work_units: int
    max_table_m: int
    max_layers: int
    max_model_request_bytes: int


@dataclass(frozen=True, slots=True)
class Probe:
    outcome: str
    notes: tuple[str, ...]


@brief("version fingerprint")
@dataclass(frozen=True, slots=True)
class ServerInfo:
    version: str
    fingerprint: str
    limits: Limits
    probe: Probe
