"""The tileplan client: GEMM tile choices, and shard and padding plans.

Importing it loads neither gRPC nor torch, and connects to nothing.
"""

from tileplan._access import Access
from tileplan._version import __version__
from tileplan.apply import compose, mask_logits, pad, shard, take_shard
from tileplan.client import Client, default_client, set_default_client
from tileplan.devices import Device, DeviceList, Links, MatrixRates, ServerInfo
from tileplan.errors import (
    DegradedWarning,
    InvalidArgumentError,
    ItemError,
    LimitError,
    PreconditionError,
    TileplanError,
    UnauthenticatedError,
    UnavailableError,
)
from tileplan.exports import ConfigExport, WrittenExport
from tileplan.kernels import (
    Choice,
    KernelConfig,
    Mnk,
    Problem,
    Ranking,
    Rankings,
    Schedule,
    ScheduleItem,
    ScheduleOptions,
    Schedules,
    ShardedGemm,
)
from tileplan.layouts import ComposePlan, PadPlan, Shard, ShardPlan, VocabPlan
from tileplan.models import (
    Deployment,
    LayoutSearch,
    ModelPlan,
    ParallelLayout,
    ServingPoint,
    Workload,
)
from tileplan.serving import (
    DeviceOffer,
    ServingPrediction,
    ServingRun,
    SizedDeployment,
    Sizing,
    read_runs,
)
from tileplan.table import KernelTable, TableRow
from tileplan.tenstorrent import CoreGrid, CoreRangePlan, MatmulPlan, ProgramConfig

__all__ = [
    "Access",
    "Choice",
    "Client",
    "ComposePlan",
    "ConfigExport",
    "CoreGrid",
    "CoreRangePlan",
    "DegradedWarning",
    "Deployment",
    "Device",
    "DeviceList",
    "DeviceOffer",
    "InvalidArgumentError",
    "ItemError",
    "KernelConfig",
    "KernelTable",
    "LayoutSearch",
    "LimitError",
    "Links",
    "MatmulPlan",
    "MatrixRates",
    "Mnk",
    "ModelPlan",
    "PadPlan",
    "ParallelLayout",
    "PreconditionError",
    "Problem",
    "ProgramConfig",
    "Ranking",
    "Rankings",
    "Schedule",
    "ScheduleItem",
    "ScheduleOptions",
    "Schedules",
    "ServerInfo",
    "ServingPoint",
    "ServingPrediction",
    "ServingRun",
    "Shard",
    "ShardPlan",
    "ShardedGemm",
    "SizedDeployment",
    "Sizing",
    "TableRow",
    "TileplanError",
    "UnauthenticatedError",
    "UnavailableError",
    "VocabPlan",
    "Workload",
    "WrittenExport",
    "__version__",
    "compose",
    "default_client",
    "mask_logits",
    "pad",
    "read_runs",
    "set_default_client",
    "shard",
    "take_shard",
]
