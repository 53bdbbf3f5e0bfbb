"""The questions whose launch commands the real engines judge, and their recorded answers."""

import functools
import json
import tempfile
from pathlib import Path
from typing import NamedTuple

import checkpoints
import corpus
import models
import relatives
from harness import ROOT

from tileplan import Deployment, Workload

RECORD = ROOT / "tests/data/starts/printed.json"
ENGINES = ("vllm", "sglang")
DEVICES = ("mi300x", "mi355x", "h100")
OTHER_RELEASES = (("vllm", "0.24.0"), ("vllm", "0.36.0"), ("sglang", "0.5.14"))


class Question(NamedTuple):
    """`counts` is the numbers of GPUs to search, where None is the fewest, or else `fields` has a
    layout. `depth` is how many of a search's first layouts are launched. With `sizing`, the
    arguments of a call to size the model, its choices are."""

    model: str
    fields: dict
    counts: tuple = ()
    depth: int = 1
    sizing: dict | None = None

    def __str__(self):
        return " ".join([self.model, *(f"{key}={value}" for key, value in self.fields.items())])


@functools.cache
def config_of(name):
    if name in relatives.CONFIGS:
        return relatives.CONFIGS[name]
    return checkpoints.config(name) if "/" in name else models.config(name)


_SCRATCH = tempfile.TemporaryDirectory()


@functools.cache
def folder_of(name):
    if name.startswith("corpus/"):
        return corpus.saved(name.removeprefix("corpus/"), Path(_SCRATCH.name))
    folder = Path(_SCRATCH.name, "written", name)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config_of(name)))
    return folder


def _everywhere(names, **search):
    return [
        Question(name, {"engine": engine, "device": device}, **search)
        for name in names
        for engine in ENGINES
        for device in DEVICES
    ]


def _layout(model, device, engine="vllm", tp=1, pp=1, dp=1, ep=False, **fields):
    sizes = {"tensor_parallel": tp, "pipeline_parallel": pp, "data_parallel": dp}
    chosen = {key: size for key, size in sizes.items() if size > 1}
    chosen |= {"expert_parallel": True} if ep else {}
    return Question(model, {"engine": engine, "device": device, **chosen, **fields})


_WIDE = {"data_parallel_attention": True, "ep": True}
# What no search ranks first: flags of their own, pipelines, and other GPUs.
_CHOSEN = [
    _layout("llama-3.1-70b", "h100", tp=2),
    _layout("llama-3.1-70b", "h100", tp=2, quantization="fp8_block"),
    _layout("llama-3.1-70b", "h100", quantization="mxfp4"),
    _layout("llama-3.1-70b", "h100", tp=4, max_sequences=64, max_batched_tokens=4096),
    _layout("llama-3.1-70b", "h100", "sglang", tp=4, max_sequences=64, max_batched_tokens=4096),
    _layout("llama-3.1-70b", "mi300x", "sglang", quantization="fp8", kv_cache_dtype="fp8"),
    _layout("nemotron-3-super", "h100", tp=2, quantization="fp8"),
    _layout("glm-5.3-fp8", "h200", tp=8, kv_cache_dtype="fp8"),
    _layout("glm-5.3-fp8", "h200", "sglang", tp=8, kv_cache_dtype="fp8"),
    _layout("glm-5.3-fp8", "mi300x", tp=8, kv_cache_dtype="fp8"),
    _layout("glm-5.3-fp8", "mi355x", "sglang", tp=8, aiter=True, kv_cache_dtype="bf16"),
    _layout("gpt-oss-120b", "mi355x", "sglang", aiter=True),
    _layout("deepseek-v3", "h100", tp=8, pp=2, mtp=True),
    _layout("deepseek-v3", "mi300x", "sglang", tp=8, mtp=True),
    *(_layout("deepseek-v3", "h200", e, tp=8, mtp=True, draft_tokens=2) for e in ENGINES),
    _layout("deepseek-v3", "mi300x", "sglang", tp=8, dp=2),
    _layout("deepseek-v3", "h100", dp=16, ep=True),
    _layout("deepseek-v3", "h100", "sglang", tp=16, dp=16, **_WIDE),
    _layout("deepseek-v3", "h100", "sglang", tp=32, dp=32, **_WIDE),
    _layout("deepseek-v3", "mi300x", "sglang", tp=16, dp=16, **_WIDE),
    _layout("qwen3-235b-fp8", "h100", "sglang", tp=16, dp=16, **_WIDE),
    _layout("gpt-oss-20b", "h100", "sglang", pp=3),
    _layout("gpt-oss-120b", "h100", tp=4, engine_version="0.24.0"),
    _layout("gpt-oss-120b", "h100", "sglang", tp=4, engine_version="0.5.14"),
    _layout("deepseek-v4-flash", "mi300x", tp=2, dp=2, ep=True),
    _layout("glm-5.3-fp8", "mi300x", tp=4, dp=2, ep=True),
    _layout("glm-4.5-air", "mi300x", tp=2, mtp=True),
    *(_layout("qwen3-235b-fp8", "h100", e, tp=8, ep=True, force_triton=True) for e in ENGINES),
    *(_layout("mixtral-8x7b", "h100", e, tp=2, force_triton=True) for e in ENGINES),
    *(_layout("kimi-k2.5", "mi300x", e, tp=32, ep=True) for e in ENGINES),
    *(
        _layout(name, "mi300x", engine, tp=tp, pp=pp)
        for engine in ENGINES
        for name, tp, pp in [
            ("deepseek-v4-flash", 1, 2), ("gemma-3-4b", 1, 2), ("gemma-4-26b-a4b", 1, 3),
            ("kimi-k2.5", 2, 4), ("llama-3.1-70b", 1, 4), ("llama-4-scout", 1, 2),
            ("nemotron-3-nano", 1, 4), ("qwen3-1.7b-yarn", 1, 2), ("qwen3-vl-2b", 1, 2),
            ("qwen3.5-35b-a3b", 1, 3), ("mixtral-8x7b", 1, 2), ("gpt-oss-20b", 1, 3),
            ("minimax-m2.5", 1, 2), ("phi-4", 1, 2), ("qwen3-30b-a3b", 1, 3),
        ]
        if engine == "vllm" or name not in ("gemma-3-4b", "llama-4-scout", "gpt-oss-20b")
    ),
    *(
        Question(name, {"engine": engine, "device": device}, (None,))
        for engine in ENGINES
        for name, device in [
            ("gemma-3-27b", "a100"), ("gpt-oss-120b", "a100"), ("qwen3-235b-fp8", "a100"),
            ("qwen3-30b-a3b", "mi210"), ("mistral-7b", "r9700"),
            ("mistral-7b", "b200"), ("mistral-7b", "rtx5090"), ("qwen3-235b-fp8", "l40s"),
            ("gpt-oss-120b", "l40s"), ("qwen3-30b-a3b", "rtx5090"),
        ]
    ),
    _layout("corpus/qwen3-vl-32b-instruct", "h100", language_model_only=True),
    _layout("corpus/deepseek-v4.1-flash", "mi300x", tp=2, pp=2),
    _layout("dense/modelopt-nvfp4", "b200"),
    _layout("qwen3-235b-fp8", "l40s", tp=8, ep=True, force_triton=True),
    _layout("corpus/kimi-k3", "mi300x", tp=16),
    *(_layout("llama-3.1-70b", device, quantization="mxfp4") for device in ("mi300x", "mi355x")),
]  # fmt: skip

_FAMILIES = """deepseek-v4.1-flash glm-5.3-flash glm4-moe-lite-default kimi-k3
    llama-3.3-nemotron-super-49b-v1 mimo-7b-base mimo-v2-flash minimax-m3-mxfp8 minimax-m3-nvfp4
    minimax-m3-quark-mxfp4 muse-glimmer-30b nemotron-3.5-lightning-30b-a3b-nvfp4
    qwen2.5-vl-default"""
_PUBLISHED_FORMATS = """deepseek-r1-quark-mxfp4 deepseek-v3-quark-mxfp4-attn-block-fp8
    deepseek-v3.1-nvfp4 deepseek-v4-flash-nvfp4 gemma-4-26b-a4b-nvfp4 glm-5.3-nvfp4
    gpt-oss-120b-quark-mxfp4-fp8 kimi-k2.5-quark-mxfp4-attn-fp8 llama-3.1-70b-instruct-fp8
    llama-3.1-70b-quark-fp8-kv minimax-m2.5-nvfp4 qwen2.5-72b-quark-mxfp4
    qwen3-235b-a22b-quark-ptpc-fp8 qwen3.5-397b-a17b-nvfp4 qwen3.5-397b-a17b-quark-mxfp4
    qwen3.6-35b-a3b-nvfp4"""


def _with_and_without_aiter(names, **search):
    plain = _everywhere(names, **search)
    on_amd = [each for each in plain if each.fields["device"].startswith("mi")]
    return plain + [each._replace(fields=each.fields | {"aiter": True}) for each in on_amd]


def _corpus(names):
    return _with_and_without_aiter([f"corpus/{name}" for name in names.split()], counts=(None,))


SIZING = {
    "workload": Workload(4000, 500),
    "requests_per_second": 30,
    "max_time_to_first_token_ms": 2000,
    "max_time_per_output_token_ms": 50,
}

QUESTIONS = {
    "fewest": _everywhere(models.NAMES, counts=(None,)),
    "nodes": _everywhere(models.NAMES, counts=(8, 16), depth=3),
    "relatives": _everywhere(relatives.CONFIGS, counts=(None, 8)),
    "aiter": [
        Question(name, {"engine": engine, "device": "mi355x", "aiter": True}, (None,))
        for name in models.NAMES
        for engine in ENGINES
    ],
    "checkpoints": _with_and_without_aiter(checkpoints.NAMES),
    "families": _corpus(_FAMILIES),
    "formats": _corpus(_PUBLISHED_FORMATS),
    "chosen": _CHOSEN,
    "sized": [
        Question(name, {"engine": engine, "device": device}, sizing=SIZING)
        for name in models.NAMES
        for engine in ENGINES
        for device in ("mi300x", "mi355x", "h200")
    ]
    + [
        Question(name, {"engine": engine, "device": device, "aiter": True}, sizing=SIZING)
        for name in ("deepseek-v3", "llama-3.1-70b")
        for engine in ENGINES
        for device in ("mi300x", "mi355x")
    ],
    "releases": [
        Question(name, {"engine": engine, "device": device, "engine_version": release}, (None,))
        for name in models.NAMES
        for engine, release in OTHER_RELEASES
        for device in ("mi300x", "h100")
    ],
}


def deployments_of(client, question):
    """With each layout that is to be launched, or on one GPU if none fits."""
    deployment = Deployment(folder_of(question.model), **question.fields)
    if question.sizing:
        choices = client.size_deployment(deployment, **question.sizing).choices
        return [deployment.with_layout(choice.layout) for choice in choices]
    if not question.counts:
        return [deployment]
    return [
        deployment.with_layout(legal.layout)
        for count in question.counts
        for legal in client.search_layouts(deployment, count).layouts[: question.depth]
        if legal.fits
    ] or [deployment]


def command_of(question, plan):
    """A refused checkpoint has no launch, so its engine is given the model and no flags."""
    launch = plan.launch
    return {
        "model": question.model,
        "engine": question.fields["engine"],
        "release": plan.engine_release,
        "device": question.fields["device"],
        "environment": " ".join(launch.environment if launch else ()),
        "nodes": [" ".join(node.flags) for node in launch.nodes] if launch else [""],
    }


def reserve_of(plan):
    return plan.memory.reserved_bytes if plan.memory else 0


def is_judged(plan):
    if plan.legal:
        return plan.memory.fits
    return [each.rule for each in plan.violations] == ["CHECKPOINT"]


def key_of(command):
    names = "model", "engine", "release", "device", "environment", "nodes"
    return json.dumps([command[name] for name in names])


@functools.cache
def recorded():
    return {key_of(line): line for line in json.loads(RECORD.read_text())}
