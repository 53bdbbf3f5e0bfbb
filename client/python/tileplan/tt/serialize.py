"""ttnn's configs as dicts and as text, the same from run to run."""

import hashlib
import json
from typing import Any

from tileplan.errors import invalid
from tileplan.tenstorrent import ProgramConfig

# What ttnn's classes hold besides the fields that a plan sets.
_MULTICAST_FIELDS = {"allowed_worker_cores": None}
_ONE_D_FIELDS = {
    "gather_in0": False,
    "untilize_out": False,
    "stream_in1": False,
    "num_global_cb_receivers": 1,
}


def serialize_config(cfg_dict: Any, fmt: str = "json") -> str:
    """As "json" or "yaml", with keys sorted at every depth."""
    if fmt == "json":
        try:
            # Keys must be text before they are sorted.
            return json.dumps(json.loads(json.dumps(cfg_dict, allow_nan=False)), sort_keys=True)
        except ValueError as error:
            raise invalid("cfg_dict", f"cannot be JSON; {error}") from None
    if fmt != "yaml":
        raise invalid("fmt", f'is {fmt!r}, an unsupported format; use "json" or "yaml"')
    try:
        import yaml
    except ImportError as error:
        raise ImportError("YAML needs PyYAML: pip install pyyaml") from error
    return str(yaml.safe_dump(cfg_dict, sort_keys=True, default_flow_style=False))


def memory_config_to_dict(memory_config: Any) -> dict[str, Any]:
    shard_spec = memory_config.shard_spec
    values: dict[str, Any] = {
        "buffer_type": str(memory_config.buffer_type),
        "interleaved": bool(memory_config.interleaved),
        "is_sharded": bool(memory_config.is_sharded()),
        "memory_layout": str(memory_config.memory_layout),
        "shard_spec": None if shard_spec is None else str(shard_spec),
    }
    # Six bytes, so that every JSON reader holds it exactly.
    digest = hashlib.sha256(serialize_config(values).encode()).digest()[:6]
    return dict(sorted({**values, "hash": int.from_bytes(digest, "big")}.items()))


def compute_kernel_config_to_dict(compute_kernel_config: Any) -> dict[str, Any]:
    kinds = {
        "dst_full_sync_en": bool,
        "fp32_dest_acc_en": bool,
        "math_approx_mode": bool,
        "math_fidelity": str,
        "packer_l1_acc": bool,
        "throttle_level": str,
    }
    return {name: kind(getattr(compute_kernel_config, name)) for name, kind in kinds.items()}


def compute_kernel_config_to_str(compute_kernel_config: Any) -> str:
    return serialize_config(compute_kernel_config_to_dict(compute_kernel_config))


def program_config_to_dict(program_config: Any) -> dict[str, Any]:
    """Takes one of ttnn's, or a plan's ProgramConfig, which gives what its ttnn object would."""
    if isinstance(program_config, ProgramConfig):
        return _planned_fields(program_config)
    name = type(program_config).__name__
    if hasattr(program_config, "to_json"):
        return {**json.loads(program_config.to_json()), "type": name}
    return {"repr": repr(program_config), "type": name}


def program_config_to_str(program_config: Any) -> str:
    return serialize_config(program_config_to_dict(program_config))


def _planned_fields(config: ProgramConfig) -> dict[str, Any]:
    values = {**config.keywords(), "fused_activation": None, "type": config.type}
    if grid := config.compute_with_storage_grid_size:
        values |= {**_MULTICAST_FIELDS, "compute_with_storage_grid_size": grid._asdict()}
    if config.mcast_in0 is not None:
        values |= {**_ONE_D_FIELDS, "hop_cores": []}
    return values
