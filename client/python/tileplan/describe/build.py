"""Has vLLM build its own classes for rank 0 of a layout, with no memory behind them.

Constructors only name vLLM's compiled operators and process groups, so stand-ins serve for both.
"""

import contextlib
import json
import logging
import os
import tempfile
import textwrap
import traceback
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

from tileplan.describe.faked.boards import Board

MAX_RANKS = 1024


class Built(NamedTuple):
    model: Any
    config: Any
    caches: dict[str, Any]  # What each layer asks of the KV cache, by its name.


class RefusalError(Exception):
    """vLLM's first complaint."""


def start_vllm(board: Board, aiter: bool, architectures: Collection[str]) -> None:
    """Once in a process, before anything imports vLLM."""
    os.environ["VLLM_ROCM_USE_AITER"] = str(int(aiter))
    if "VLLM_LOGGING_LEVEL" not in os.environ:
        logging.disable(logging.WARNING)  # It would warn of all that is faked.
    # These keep it off the network, and from compiling C++ as it loads.
    os.environ.update(
        VLLM_NO_USAGE_STATS="1", VLLM_HOST_IP="127.0.0.1", TVM_FFI_DISABLE_TORCH_C_DLPACK="1"
    )
    from tileplan.describe.faked import runtime, stand_ins, vllm_image

    size = board.memory_bytes
    runtime.install(board, MAX_RANKS, stand_ins.returning(0), stand_ins.returning((size, size)))
    vllm_image.install(board, MAX_RANKS, architectures)
    from vllm.v1.attention.ops import cp_common
    from vllm.v1.worker import workspace

    cp_common.symm_mem_available = False  # Fused collectives need real peers, and hold no weight.
    workspace.init_workspace_manager("cuda")


@contextlib.contextmanager
def without_code(files: Mapping[str, bytes]) -> Iterator[str]:
    """A folder with these JSON files alone, which point to no Python."""

    def drop_pointers(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return {key: value for key, value in pairs if key != "auto_map"}

    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            plain = json.loads(content, object_pairs_hook=drop_pointers)
            Path(folder, name).write_text(json.dumps(plain))
        yield folder


def build(model: str, tp: int, ep: bool, **arguments: Any) -> Built:
    """`arguments` are more of vLLM's own. Raises RefusalError."""
    try:
        return _build(model, tp, ep, arguments)
    except Exception as error:
        raise RefusalError(_complaint(error)) from error


def _build(model: str, tp: int, ep: bool, arguments: dict[str, Any]) -> Built:
    import torch
    from vllm.config import set_current_vllm_config
    from vllm.distributed import parallel_state
    from vllm.engine.arg_utils import EngineArgs
    from vllm.model_executor.model_loader.utils import initialize_model
    from vllm.platforms import current_platform
    from vllm.utils.torch_utils import set_default_torch_dtype
    from vllm.v1.worker.gpu.attn_utils import get_kv_cache_layer_configs

    from tileplan.describe.faked.tensors import OnFakeGpu

    def group(size: int) -> Any:
        first = {"rank": 0, "rank_in_group": 0, "is_first_rank": True, "is_last_rank": True}
        made = mock.MagicMock(world_size=size, **first)
        made.device_communicator.ca_comm = None
        return made

    groups = {name: group(tp) for name in ("_WORLD", "_TP", "_EP", "_ETP")}
    groups |= {name: group(1) for name in ("_PP", "_DP", "_PCP", "_DCP")}
    with mock.patch.multiple(parallel_state, create=True, **groups), OnFakeGpu():
        config = EngineArgs(
            model,
            tensor_parallel_size=tp,
            enable_expert_parallel=ep,
            # None of these changes a weight.
            distributed_executor_backend="uni",
            enforce_eager=True,
            load_format="dummy",
            skip_tokenizer_init=True,
            **arguments,
        ).create_engine_config()
        with set_default_torch_dtype(config.model_config.dtype), torch.device("cuda"):
            built = initialize_model(config)
        with set_current_vllm_config(config):
            current_platform.update_block_size_for_backend(config)
            return Built(built, config, get_kv_cache_layer_configs(config))


def _complaint(error: Exception) -> str:
    import pydantic

    if isinstance(error, pydantic.ValidationError):
        return str(error.errors()[0]["msg"]).removeprefix("Value error, ")
    # A helper such as `divide` is in a utils.py, and its caller says more.
    frames = traceback.extract_tb(error.__traceback__)
    frame = [each for each in frames if Path(each.filename).name != "utils.py"][-1]
    _, in_vllm, file = frame.filename.rpartition("/vllm/")
    words = textwrap.shorten(str(error), 400) or frame.line  # Some list every type that it knows.
    return f"{words} ({file if in_vllm else Path(file).name})"
