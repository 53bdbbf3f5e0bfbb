"""Configs as people save them, broken ones, and each way of stating a quantisation."""

import json

import models
import pytest
from harness import ROOT, run
from models import config

import tileplan
from tileplan import Deployment, InvalidArgumentError


@pytest.fixture
def plan(client):
    return lambda model, **fields: client.plan_model(Deployment(model, **fields), token_counts=[1])


def respelled(value):
    """With its keys reversed, and its integers as floats."""
    if isinstance(value, dict):
        return {key: respelled(value[key]) for key in reversed(value)}
    if isinstance(value, list):
        return list(map(respelled, value))
    return float(value) if type(value) is int else value


@pytest.mark.parametrize("name", models.NAMES)
def test_how_a_file_was_saved_changes_nothing(plan, name):
    saved = json.dumps(respelled(config(name)), indent="\t").replace("\n", "\r\n")
    assert plan(saved.encode("utf-8-sig")) == plan(models.FOLDER / name)


def test_floats_that_json_lacks(plan):
    limits = [float("-inf"), float("nan"), {"__float__": "Infinity"}, 'a \\" NaN']
    assert plan(config("phi-4", limits=limits)) == plan(config("phi-4"))


LLAMA = (models.FOLDER / "llama-3.1-70b/config.json").read_bytes()
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a21\nsize 855\n"


def quantized(**section):
    return config("llama-3.1-8b", quantization_config=section)


@pytest.mark.parametrize(
    ("model", "key", "words"),
    [
        (b"", "", "is empty"),
        (LLAMA[:300], "", "truncated"),
        (LFS, "", "Git LFS pointer"),
        (LLAMA.decode().encode("utf-16"), "", "UTF-16"),
        (b"<!doctype html>", "", "is not JSON"),
        (b"[" * 200_000 + b"]" * 200_000, "", "must be an object"),
        (config("phi-4", hidden_size="5120"), "hidden_size", '"5120"; it must be a whole number'),
        (config("phi-4", hidden_size=5120.5), "hidden_size", "5120.5"),
        (config("phi-4", hidden_size=None), "hidden_size", "missing"),
        (config("phi-4", num_attention_heads=0), "num_attention_heads", "is 0"),
        (config("phi-4", num_hidden_layers=1025), "num_hidden_layers", "1 to 1024"),
        (config("phi-4", vocab_size=10**30), "vocab_size", "whole number from 1"),
        (config("phi-4", torch_dtype="int3"), "torch_dtype", "bfloat16"),
        (config("gemma-3-27b", hidden_size=-1), "text_config.hidden_size", "is -1"),
        (config("mixtral-8x7b", num_experts_per_tok=9), "num_experts_per_tok", "1 to 8"),
        (config("mixtral-8x7b", num_local_experts=[8, 4]), "num_local_experts", "differs"),
        (config("qwen3.5-35b-a3b", layer_types=[]), "text_config.layer_types", "0 layers"),
        (config("glm-5.3-fp8", index_topk_pattern="FS"), "index_topk_pattern", "no rule"),
        (
            config("gemma-4-26b-a4b", num_kv_shared_layers=2),
            "text_config.num_kv_shared_layers",
            "no rules",
        ),
        (
            config("deepseek-v3", hidden_size=2**20, moe_intermediate_size=2**20),
            "",
            "more than any model",
        ),
        (quantized(quant_method="bitsandbytes"), "quantization_config.quant_method", "knows"),
        (
            quantized(quant_method="fp8", ignore=["re:(?!a)b"]),
            "quantization_config.ignore[0]",
            "RE2",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_names_its_fault(plan, model, key, words):
    with pytest.raises(tileplan.InvalidArgumentError) as failure:
        plan(model)
    assert failure.value.field == f"deployment.config_json.{key}".rstrip(".")
    assert words in str(failure.value)


@pytest.mark.parametrize("model_type", ["kimi_linear", "minimax_m3", "step3p7", "jamba"])
def test_an_unknown_type_is_refused_by_name(plan, model_type):
    for name in ("deepseek-v3", "kimi-k2.5"):
        with pytest.raises(ValueError, match=f'"{model_type}".*tileplan select'):
            plan(config(name, model_type=model_type))


def test_no_value_of_any_key_crashes_the_server(plan):
    refusals = 0
    for name in models.NAMES:
        whole = config(name)
        for key in whole.get("text_config", whole):
            for value in (None, 0, 1, 8192, [], "x"):
                try:
                    plan(config(name, **{key: value}), tensor_parallel=2)
                except tileplan.InvalidArgumentError as error:
                    assert error.field.startswith("deployment.config_json")
                    refusals += 1
    assert refusals > 500


FP8 = {"quant_method": "fp8", "activation_scheme": "dynamic"}


def stored(plan):
    return {(w.name, w.stored_dtype): w.layer_count for w in plan.weights}


@pytest.mark.parametrize(
    ("entry", "layers"),
    [
        ("model.layers.1.mlp.down_proj", 1),
        ("model.layers.1", 1),
        ("down_proj", 32),
        ("down", 0),
        ("model.layers.*.mlp", 32),
        ("model.layers.1?.mlp.*", 10),
        (r"re:model\.layers\.[0-2]\.mlp", 3),
        (r"re:mlp", 0),
        # A backtracking engine would never finish this one.
        ("re:(.*.*)*(.*.*)*!", 0),
    ],
)
@pytest.mark.parametrize("key", ["modules_to_not_convert", "ignore", "exclude_modules"])
def test_ignore_lists(plan, key, entry, layers):
    counts = stored(plan(quantized(**FP8, **{key: [entry]})))
    assert counts.get(("down_proj", "bf16"), 0) == layers
    assert counts.get(("down_proj", "fp8"), 0) == 32 - layers


def test_costly_patterns_are_refused(plan):
    model = quantized(quant_method="fp8", ignore=[f"re:(.?){{200}}!{i}" for i in range(2000)])
    with pytest.raises(tileplan.LimitError, match="lists of modules"):
        plan(model)


def compressed(**weights):
    group = {"targets": ["Linear"], "weights": weights, "input_activations": {"num_bits": 8}}
    return {"quant_method": "compressed-tensors", "config_groups": {"group_0": group}}


N, K = 4096, 14336


@pytest.mark.parametrize(
    ("section", "dtype", "size"),
    [
        (FP8, "fp8", N * K),
        (FP8 | {"weight_block_size": [128, 128]}, "fp8", N * K + 4 * 32 * 112),
        ({"quant_method": "awq", "bits": 4, "group_size": 64}, "int4", N * K * 69 // 128),
        ({"quant_method": "gptq", "bits": 4, "group_size": 128}, "int4", N * K * 33 // 64),
        ({"quant_method": "gptq", "bits": 4, "group_size": -1}, "int4", N * K // 2 + 2 * N),
        (compressed(num_bits=8, type="float", strategy="channel"), "fp8", N * K + 4 * N),
        (compressed(num_bits=8, type="int", strategy="channel"), "int8", N * K + 4 * N),
        (
            compressed(num_bits=8, type="float", strategy="block", block_structure=[128, 128]),
            "fp8",
            N * K + 4 * 32 * 112,
        ),
        (
            compressed(num_bits=4, type="float", strategy="group", group_size=32),
            "mxfp4",
            N * K // 2 + N * K // 32,
        ),
    ],
)
def test_bytes_of_each_scheme(plan, section, dtype, size):
    *_, down, head = plan(quantized(**section), engine="sglang", device="h100").weights
    assert (down.name, down.stored_dtype, down.bytes) == ("down_proj", dtype, 32 * size)
    assert head.stored_dtype == "bf16"


def test_qwen3s_router_is_fp8_unless_listed(plan):
    model = config("qwen3-235b-fp8", quantization_config=FP8)
    assert ("router", "fp8") in stored(plan(model))


def test_the_quantisation_beside_the_config(plan, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(config("llama-3.1-8b")))
    section = {"quant_algo": "FP8", "kv_cache_quant_algo": "FP8", "exclude_modules": ["o_proj"]}
    (tmp_path / "hf_quant_config.json").write_text(json.dumps({"quantization": section}))
    answer = plan(tmp_path)
    assert {("qkv_proj", "fp8"), ("o_proj", "bf16")} <= set(stored(answer))
    assert answer.memory.rank_groups[0].kv_bytes_per_token == 65536
    assert ("qkv_proj", "bf16") in stored(plan(tmp_path, quantization="none"))


def test_a_name_in_the_cache(plan, hub):
    assert plan("deepseek-ai/DeepSeek-V3") == plan(models.FOLDER / "deepseek-v3/config.json")
    with pytest.raises(tileplan.InvalidArgumentError, match="downloads nothing"):
        plan("deepseek-ai/DeepSeek-V2")


def test_the_manual_lists_every_family(plan):
    with pytest.raises(ValueError) as failure:
        plan({"model_type": "other"})
    known = str(failure.value).split("The known types are ")[1].split(", ")
    manual = (ROOT / "docs/models.md").read_text()
    assert len(known) >= 26
    assert [name for name in known if f"`{name}`" not in manual] == []


@pytest.fixture(params=["python", "command"])
def plan_folder(request, client, tmp_path):
    """Plans Llama-70B beside what is in tmp_path. Gives its GiB and flags, or the refusal."""
    (tmp_path / "config.json").write_text(json.dumps(models.config("llama-3.1-70b")))

    def by_python():
        try:
            plan = client.plan_model(Deployment(tmp_path, tensor_parallel=8), token_counts=[1])
        except InvalidArgumentError as error:
            return str(error)
        return round(plan.memory.weight_bytes / 2**30, 1), list(plan.launch.flags)

    def by_command():
        result = run("tileplan", "plan", tmp_path, "--device=mi300x", "--tp=8", "--json")
        if result.returncode:
            return result.stderr
        plan = json.loads(result.stdout)
        return round(int(plan["memory"]["weight_bytes"]) / 2**30, 1), plan["launch"]["flags"]

    return by_python if request.param == "python" else by_command


@pytest.mark.parametrize(
    ("name", "text", "method"),
    [
        ("quant_config.json", '{"zero_point": true, "q_group_size": 128, "w_bit": 4}', "awq"),
        ("quantize_config.json", '\ufeff{"bits": 4, "group_size": 128, "sym": true}\r\n', "gptq"),
    ],
)
def test_a_scheme_beside_the_config_is_used_and_named_in_the_launch(
    plan_folder, plan, tmp_path, name, text, method
):
    (tmp_path / name).write_text(text)
    assert plan_folder() == (4.6, ["--tensor-parallel-size", "8", "--quantization", method])
    # There SGLang has no plain gptq, and its plain awq refuses bf16.
    flags = plan(tmp_path, engine="sglang", device="h100", tensor_parallel=2).launch.flags
    wanted = {"awq": "--dtype float16 --quantization awq", "gptq": "--quantization gptq_marlin"}
    assert " ".join(flags[2:]) == wanted[method]


@pytest.mark.parametrize(
    "name", ["hf_quant_config", "quant_config", "quantize_config", "quantization_config"]
)
@pytest.mark.parametrize("text", ["", None, " ", "{}", '{"quant_method": "exl3", "bits": 4}'])
def test_one_that_cannot_be_used_is_refused_by_name(plan_folder, tmp_path, name, text):
    path = tmp_path / f"{name}.json"
    path.symlink_to("missing blob") if text is None else path.write_text(text)
    assert name in plan_folder()


@pytest.mark.parametrize("name", ["hf_quant_config.json", "quant_config.json"])
def test_two_that_disagree_are_refused(plan_folder, tmp_path, name):
    (tmp_path / "quantize_config.json").write_text('{"bits": 4}')
    (tmp_path / name).write_text('{"bits": 8}')
    assert "remove the wrong one" in plan_folder()
