"""A drop-in for AMD's `origami` package, answered by a tileplan server."""

import sys

from tileplan.origami import selector
from tileplan.origami.hardware import get_hardware_for_arch, get_hardware_for_device, hardware_t
from tileplan.origami.model import (
    check_lds_capacity,
    compute_perf_gflops,
    compute_total_latency,
    rank_configs,
    select_config,
    select_grid_size,
    select_reduction,
    select_topk_configs,
    select_workgroup_mapping,
)
from tileplan.origami.selector import OrigamiMatmulSelector
from tileplan.origami.tritonblas import TritonBlasSelector
from tileplan.origami.types import (
    architecture_t,
    config_t,
    data_type_t,
    datatype_to_bits,
    datatype_to_string,
    dim3_t,
    grid_selection_t,
    prediction_result_t,
    problem_t,
    reduction_t,
    string_to_datatype,
    transpose_t,
    workgroup_mapping_t,
)

__all__ = [
    "OrigamiMatmulSelector",
    "TritonBlasSelector",
    "architecture_t",
    "check_lds_capacity",
    "compute_perf_gflops",
    "compute_total_latency",
    "config_t",
    "data_type_t",
    "datatype_to_bits",
    "datatype_to_string",
    "dim3_t",
    "get_hardware_for_arch",
    "get_hardware_for_device",
    "grid_selection_t",
    "hardware_t",
    "install",
    "prediction_result_t",
    "problem_t",
    "rank_configs",
    "reduction_t",
    "select_config",
    "select_grid_size",
    "select_reduction",
    "select_topk_configs",
    "select_workgroup_mapping",
    "string_to_datatype",
    "transpose_t",
    "workgroup_mapping_t",
]


def install() -> None:
    """Makes `import origami` give this package. Call it before the code that imports that."""
    sys.modules["origami"] = sys.modules[__name__]
    sys.modules["origami.selector"] = selector
