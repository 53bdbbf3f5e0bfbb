"""The tileplan client: GEMM tile choices, and shard and padding plans.

Importing it loads neither gRPC nor torch, and connects to nothing.
"""

from tileplan._access import Access
from tileplan.apply import compose, mask_logits, pad, shard, take_shard
from tileplan.client import Client, default_client, set_default_client
from tileplan.devices import Device, DeviceList, MatrixRates, ServerInfo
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
    Schedules,
    ShardedGemm,
)
from tileplan.layouts import ComposePlan, PadPlan, Shard, ShardPlan, VocabPlan
from tileplan.models import Deployment, LayoutSearch, ModelPlan, ParallelLayout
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
    "InvalidArgumentError",
    "ItemError",
    "KernelConfig",
    "KernelTable",
    "LayoutSearch",
    "LimitError",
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
    "Schedules",
    "ServerInfo",
    "Shard",
    "ShardPlan",
    "ShardedGemm",
    "TableRow",
    "TileplanError",
    "UnauthenticatedError",
    "UnavailableError",
    "VocabPlan",
    "WrittenExport",
    "compose",
    "default_client",
    "mask_logits",
    "pad",
    "set_default_client",
    "shard",
    "take_shard",
]
