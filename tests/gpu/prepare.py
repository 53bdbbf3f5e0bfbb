"""Packs half an hour of measurements for a GPU machine that has only torch and Triton.

    python tests/gpu/prepare.py DEVICE FOLDER --triton-version 3.6.0 [--vllm PACKAGE_FOLDER]

Carry FOLDER over, and there run `./run.sh N` for N from 1 to 5. run.sh says what each step is.
"""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

from tileplan import Client, Deployment
from tileplan.tune.bundle import make_bundle
from tileplan.tune.export import read_export
from tileplan.tune.plan import TOP_COUNT
from tileplan.tune.planning import make_plan
from tileplan.tune.presets import TOKENS

HERE = Path(__file__).parent
MODELS = HERE.parent / "data/models"
LAYOUTS = {
    "deepseek-v3": {"tensor_parallel": 8},
    "qwen3-235b-fp8": {"tensor_parallel": 8, "expert_parallel": True},
    "mixtral-8x7b": {"tensor_parallel": 8},
}


def tiny_model():
    config = json.loads((MODELS / "qwen3-235b-fp8/config.json").read_text())
    config |= {"hidden_size": 256, "moe_intermediate_size": 128, "num_experts": 16}
    return config | {"num_attention_heads": 2, "num_key_value_heads": 1, "num_experts_per_tok": 2}


def exported_configs(client, args):
    """What each model's files give for each shape, in the order of the models."""
    on_triton = {"device": args.device, "force_triton": True}
    deployments = [Deployment(MODELS / name, **on_triton, **LAYOUTS[name]) for name in LAYOUTS]
    configs = {}
    for index, each in enumerate(
        [Deployment(tiny_model(), **on_triton)] if args.rehearsal else deployments
    ):
        folder = args.folder / f"export-{index}"
        for file in client.export_configs(each, triton_version=args.triton_version).files:
            (folder / file.path).parent.mkdir(parents=True, exist_ok=True)
            (folder / file.path).write_bytes(file.content)
        configs |= read_export(folder, (1, 80) if args.rehearsal else TOKENS).configs
    return configs


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("device")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--triton-version", required=True, help="the GPU machine's")
    parser.add_argument("--vllm", help="an installed vLLM, whose kernels are timed and not ours")
    parser.add_argument(
        "--rehearsal", action="store_true", help="a model that the interpreter can run"
    )
    args = parser.parse_args()
    args.folder.mkdir(parents=True)
    with Client() as client:
        configs = exported_configs(client, args)
    for name, shapes, top_k in [
        ("experts", [shape for shape in configs if shape.experts], TOP_COUNT),
        ("dense", [shape for shape in configs if not shape.experts], TOP_COUNT),
        ("sample", sorted(configs, key=lambda shape: not shape.experts), None),
    ]:
        target = {"device": args.device, "triton_version": args.triton_version}
        plan = make_plan(shapes, top_k, exported=configs, **target)
        (args.folder / f"{name}.pyz").write_bytes(make_bundle(plan))
        print(f"{name}: {plan.config_count} configs of {len(plan.jobs)} problems")
    for name in ("run.sh", "measure_device.py"):
        shutil.copy(HERE / name, args.folder)
    if args.vllm:
        subprocess.run(
            [sys.executable, HERE / "vllm_kernels.py", args.vllm, args.folder / "kernels"],
            check=True,
        )


if __name__ == "__main__":
    main()
