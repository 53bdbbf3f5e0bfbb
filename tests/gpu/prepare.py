"""Packs half an hour of measurements for a GPU machine that has only torch and Triton.

    python tests/gpu/prepare.py DEVICE FOLDER --triton-version 3.6.0 [--kernels PACKAGE_FOLDER]

Carry FOLDER over, and there run `./run.sh STEP`. run.sh says what each step is.
"""

import argparse
import json
import shutil
from dataclasses import replace
from pathlib import Path

import engine_kernels

from tileplan import Client, Deployment
from tileplan.tune.bundle import make_bundle
from tileplan.tune.export import read_export
from tileplan.tune.plan import ENGINES, TOP_COUNT
from tileplan.tune.planning import make_plan
from tileplan.tune.presets import TOKENS

HERE = Path(__file__).parent
MODELS = HERE.parent / "data/models"
LAYOUTS = ("deepseek-v3:8", "qwen3-235b-fp8:8:ep", "mixtral-8x7b:8")


def deployment_of(layout):
    name, ranks, *options = layout.split(":")
    if unknown := set(options) - {"ep", "fp8"}:
        raise ValueError(unknown)
    return Deployment(
        MODELS / name,
        tensor_parallel=int(ranks),
        expert_parallel="ep" in options,
        quantization="fp8" if "fp8" in options else None,
    )


def tiny_deployment():
    config = json.loads((MODELS / "qwen3-235b-fp8/config.json").read_text())
    config |= {"hidden_size": 256, "moe_intermediate_size": 128, "num_experts": 16}
    config |= {"num_attention_heads": 2, "num_key_value_heads": 1, "num_experts_per_tok": 2}
    return Deployment(config)


def exported_configs(client, args):
    """What each model's files give for each shape, in the order of the models."""
    configs = {}
    for index, each in enumerate([tiny_deployment()] if args.rehearsal else args.layouts):
        folder = args.folder / f"export-{index}"
        on_triton = replace(each, device=args.device, engine=args.engine, force_triton=True)
        for file in client.export_configs(on_triton, triton_version=args.triton_version).files:
            (folder / file.path).parent.mkdir(parents=True, exist_ok=True)
            (folder / file.path).write_bytes(file.content)
        configs |= read_export(folder, (1, 80) if args.rehearsal else args.tokens).configs
    return configs


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("device")
    add("folder", type=Path)
    add("--triton-version", required=True, help="the GPU machine's")
    add("--engine", choices=ENGINES, default="vllm", help="whose export and default")
    add("--kernels", type=Path, help="that engine, installed, to time its kernels and not ours")
    add(
        "--layouts",
        type=deployment_of,
        nargs="+",
        default=[deployment_of(each) for each in LAYOUTS],
        metavar="MODEL:TP[:ep][:fp8]",
        help=f"of the test models; by default {' '.join(LAYOUTS)}",
    )
    add("--tokens", type=int, nargs="+", default=TOKENS)
    add("--top-k", type=int, default=TOP_COUNT, help="the model's favourites in steps 2 and 3")
    add("--rehearsal", action="store_true", help="a model that the interpreter can run")
    return parser.parse_args()


def main():
    args = parse_arguments()
    args.folder.mkdir(parents=True)
    with Client() as client:
        configs = exported_configs(client, args)
    target = {"device": args.device, "triton_version": args.triton_version}
    for name, shapes, top_k in [
        ("experts", [shape for shape in configs if shape.experts], args.top_k),
        ("dense", [shape for shape in configs if not shape.experts], args.top_k),
        ("sample", sorted(configs, key=lambda shape: not shape.experts), None),
    ]:
        plan = make_plan(shapes, top_k, exported=configs, baseline=args.engine, **target)
        (args.folder / f"{name}.pyz").write_bytes(make_bundle(plan))
        print(f"{name}: {plan.config_count} configs of {len(plan.jobs)} problems")
    for name in ("run.sh", "measure_device.py"):
        shutil.copy(HERE / name, args.folder)
    if args.kernels:
        engine_kernels.copy(args.kernels, args.folder / "kernels")


if __name__ == "__main__":
    main()
