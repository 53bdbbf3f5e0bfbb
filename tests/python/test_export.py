"""The names, keys and configs of exported files."""

import csv
import itertools
import json
import math
import random
import re
from dataclasses import replace

import models
import pytest

import tileplan
from tileplan import Deployment

REQUIRED_KEYS = {"BLOCK_SIZE_M", "BLOCK_SIZE_N", "BLOCK_SIZE_K", "GROUP_SIZE_M"}
REQUIRED_KEYS |= {"num_warps", "num_stages"}
AMD_KEYS = {"waves_per_eu", "matrix_instr_nonkdim", "kpack"}
SGLANG = "configs/triton_3_9_0/"
A100_NAMES = "NVIDIA_A100-SXM4-80GB NVIDIA_A100_80GB_PCIe NVIDIA_A800-SXM4-80GB"
H100_NAMES = "NVIDIA_H100_80GB_HBM3 NVIDIA_H100 NVIDIA_H100_PCIe NVIDIA_H800"


@pytest.fixture
def export(client):
    def call(model, names=("GPU",), options=(), **fields):
        source = models.config(model) if isinstance(model, str) else model
        deployment = Deployment(source, **{"tensor_parallel": 8} | fields)
        return client.export_configs(deployment, device_names=names, **dict(options))

    return call


def paths(answer, kind):
    return [file.path for file in answer.files if file.kind == kind]


def table_of(file):
    return {int(m): config for m, config in json.loads(file.content).items()}


def mixtral(**section):
    if section["quant_method"] == "fp8":
        section["activation_scheme"] = "dynamic"
    return models.config("mixtral-8x7b", quantization_config=section)


def on_triton(device):
    """The fields that make an engine run Triton there, and so read files."""
    name = getattr(device, "base_profile", None) or device
    return {"device": device, "force_triton": name in ("h100", "h200")}


def compressed(input_bits, **weights):
    group = {"weights": {"num_bits": 8, "strategy": "channel"} | weights}
    group["input_activations"] = input_bits and {"num_bits": input_bits}
    return mixtral(quant_method="compressed-tensors", config_groups={"group_0": group})


@pytest.mark.parametrize(
    ("model", "fields", "vllm", "sglang"),
    [
        (
            "deepseek-v3",
            {},
            "E=256,N=256,device_name=GPU,dtype=fp8_w8a8,block_shape=[128,128]",
            "E=256,N=256,device_name=GPU,dtype=fp8_w8a8,block_shape=[128, 128]",
        ),
        (
            "deepseek-v3",
            {"fuse_shared_expert": True},
            None,
            "E=257,N=256,device_name=GPU,dtype=fp8_w8a8,block_shape=[128, 128]",
        ),
        (
            "qwen3-235b-fp8",
            {},
            "E=128,N=192,device_name=GPU,dtype=fp8_w8a8,block_shape=[64,64]",
            "E=128,N=192,device_name=GPU,dtype=fp8_w8a8,block_shape=[64, 128]",
        ),
        (
            "qwen3-235b-fp8",
            {"expert_parallel": True, "quantization": "none"},
            "E=16,N=1536,device_name=GPU",
            "E=16,N=1536,device_name=GPU",
        ),
        (
            "kimi-k2.5",
            {},
            "E=384,N=256,device_name=GPU,dtype=int4_w4a16",
            "E=384,N=128,device_name=GPU,dtype=int4_w4a16",
        ),
        ("nemotron-3-super", {}, "E=512,N=336,device_name=GPU", "E=512,N=336,device_name=GPU"),
        (
            mixtral(quant_method="fp8"),
            {},
            "E=8,N=1792,device_name=GPU,dtype=fp8_w8a8",
            "E=8,N=1792,device_name=GPU,dtype=fp8_w8a8",
        ),
        (
            compressed(8, type="float"),
            {},
            "E=8,N=1792,device_name=GPU,dtype=fp8_w8a8",
            "E=8,N=1792,device_name=GPU,dtype=fp8_w8a8,per_channel_quant=True",
        ),
        (compressed(8, type="int"), {}, "E=8,N=1792,device_name=GPU", None),
        (
            mixtral(quant_method="gptq", bits=8),
            {},
            "E=8,N=1792,device_name=GPU,dtype=int8_w8a16",
            None,
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_names_for_experts(export, model, fields, vllm, sglang):
    if vllm:
        answer = export(model, **fields)
        assert paths(answer, "experts") == [f"{vllm}.json"]
        assert answer.folder_variable == "VLLM_TUNED_CONFIG_FOLDER"
    if sglang:
        answer = export(model, engine="sglang", **fields)
        assert paths(answer, "experts") == [f"{SGLANG}{sglang}.json"]
        assert answer.folder_variable == "SGLANG_MOE_CONFIG_DIR"


@pytest.mark.parametrize(("engine", "block"), [("vllm", "[128,128]"), ("sglang", "[128, 128]")])
def test_names_for_dense_weights(export, engine, block):
    assert paths(export("qwen3-235b-fp8", engine=engine), "dense") == [
        f"dense/N={n},K={k},device_name=GPU,dtype=fp8_w8a8,block_shape={block}.json"
        for n, k in [(1280, 4096), (4096, 1024)]
    ]


@pytest.mark.parametrize(
    ("fields", "given", "names"),
    [
        ({"device": "mi300x"}, [], "AMD_Instinct_MI300X AMD_Instinct_MI300X_HF"),
        ({"device": "mi300x-cpx"}, [], "AMD_Instinct_MI300X AMD_Instinct_MI300X_HF"),
        ({"device": "mi325x"}, [], "AMD_Instinct_MI325X AMD_Instinct_MI325_OAM"),
        ({"device": "mi355x"}, [], "AMD_Instinct_MI355X AMD_Instinct_MI355_OAM"),
        (
            {"device": "mi350x", "engine": "sglang"},
            [],
            "AMD_Instinct_MI350X AMD_Instinct_MI350X_VF AMD_Radeon_Graphics",
        ),
        (
            {"device": tileplan.Device(name="AMD Instinct MI300A VF", base_profile="mi300a")},
            [],
            "AMD_Instinct_MI300A AMD_Instinct_MI300A_VF",
        ),
        ({"device": "r9700"}, [], "AMD_Radeon_R9700"),
        ({"device": "r9700", "engine": "sglang"}, [], "AMD_Radeon_AI_PRO_R9700"),
        (
            {"device": "rx7900xtx", "engine": "sglang"},
            [],
            "AMD_Radeon_RX_7900_XTX Radeon_RX_7900_XTX",
        ),
        ({"device": "strix-halo"}, [], "AMD_Radeon_8060S Radeon_8060S_Graphics"),
        (
            {"device": "strix-halo", "engine": "sglang"},
            [],
            "AMD_Radeon_8060S Radeon_8060S_Graphics AMD_Radeon_Graphics",
        ),
        ({"device": "a100"}, [], A100_NAMES),
        ({"device": "a100", "engine": "sglang"}, [], A100_NAMES),
        ({"device": "h100"}, [], H100_NAMES),
        ({"device": "h100", "engine": "sglang"}, [], H100_NAMES),
        (
            {"device": tileplan.Device(name="NVIDIA H100 NVL", base_profile="h100")},
            [],
            f"{H100_NAMES} NVIDIA_H100_NVL",
        ),
        ({"device": "h200"}, [], "NVIDIA_H200"),
        ({"device": "h200", "engine": "sglang"}, [], "NVIDIA_H200 NVIDIA_H200_NVL"),
        ({}, ["AMD  MI250X / MI250", "AMD_MI250X_MI250", "../../x"], "AMD_MI250X_MI250 .._.._x"),
        ({"device": "h200"}, ["NVIDIA H200 NVL"], "NVIDIA_H200"),
    ],
)
def test_spellings_of_the_device(export, fields, given, names):
    fields = fields | on_triton(fields.get("device"))
    answer = export("mixtral-8x7b", given, **fields)
    found = [*paths(answer, "experts"), *answer.default_paths]
    assert [re.search("device_name=(.*).json", path)[1] for path in found] == names.split()


def test_vllm_folds_the_h200_nvl_only_for_experts(export):
    found = paths(export("qwen3-235b-fp8", [], **on_triton("h200")), "dense")
    names = {re.search("device_name=(.*?),", path)[1] for path in found}
    assert names == {"NVIDIA_H200", "NVIDIA_H200_NVL"}


@pytest.mark.parametrize("name", ["", "../x", "a\nb", "a\0", "x" * 129])
def test_a_name_that_is_no_file_name_is_refused(export, name):
    with pytest.raises(tileplan.InvalidArgumentError) as failure:
        export("mixtral-8x7b", ["GPU", name], engine="sglang")
    assert failure.value.field == "device_names[1]"


@pytest.mark.parametrize(
    ("version", "folder"),
    [("3.7.1", "triton_3_7_1"), ("3.6", "triton_3_6_0"), ("3.8.0+rocm7.2.gitab/c", "triton_3_8_0")],
)
def test_sglangs_folder_is_all_numbers(export, version, folder):
    answer = export("mixtral-8x7b", options={"triton_version": version}, engine="sglang")
    assert paths(answer, "experts")[0].startswith(f"configs/{folder}/E=8,")


def test_every_rank_has_its_file(export):
    layout = {"tensor_parallel": 4, "data_parallel": 3, "expert_parallel": True}
    uneven = export("glm-4.5", gpus_per_node=4, **layout)
    assert [path.split(",")[0] for path in paths(uneven, "experts")] == ["E=14", "E=13"]
    # The first stage has no experts, and the others no dense MLP.
    staged = export("deepseek-v3", pipeline_parallel=2, layer_partition=[3, 58])
    assert (len(paths(staged, "experts")), len(paths(staged, "dense"))) == (1, 8)


def test_what_no_file_reaches_is_named(export):
    answer = export("gpt-oss-120b", engine="sglang", device="h100", expert_parallel=True)
    assert [file.kind for file in answer.files] == ["record"]
    assert (answer.folder_variable, answer.dense_folder_command) == ("", "")
    reasons = {gemm.name: gemm.message for gemm in answer.omitted_gemms}
    assert set(reasons) == {"qkv_proj", "o_proj", "router", "experts", "lm_head"}
    assert "reads no config" in reasons["experts"]


@pytest.mark.parametrize("kind", ["shared name", "short step", "long step"])
def test_no_file_is_better_than_a_doubtful_one(export, kind):
    if kind == "shared name":
        model = compressed(8, type="int")
        model["quantization_config"]["ignore"] = ["model.layers.0"]
    else:
        model = mixtral(
            quant_method="fp8", weight_block_size=[16 if kind == "short step" else 512] * 2
        )
    answer = export(model, tensor_parallel=1)
    assert [file.kind for file in answer.files] == ["record"]
    assert "experts" in [gemm.name for gemm in answer.omitted_gemms]


@pytest.mark.parametrize(
    ("engine", "flags"),
    [
        ("vllm", "--moe-backend triton --linear-backend triton"),
        ("sglang", "--moe-runner-backend triton --fp8-gemm-backend triton"),
    ],
)
def test_nvidia_gets_only_files_that_the_engine_reads(export, engine, flags):
    fields = {"device": "h100", "engine": engine, "expert_parallel": True}
    answer = export("qwen3-235b-fp8", **fields)
    assert (len(paths(answer, "experts")), paths(answer, "dense")) == (engine == "sglang", [])
    assert "triton" not in answer.launch.flags
    reasons = {gemm.name: gemm.message for gemm in answer.omitted_gemms}
    assert "deep_gemm" in reasons["o_proj"]
    assert "--force-triton" in reasons["o_proj"]
    forced = export("qwen3-235b-fp8", force_triton=True, **fields)
    assert (len(paths(forced, "experts")), len(paths(forced, "dense"))) == (1, 2)
    assert " ".join(forced.launch.flags).endswith(flags)


def test_an_illegal_layout_is_refused(export):
    with pytest.raises(tileplan.InvalidArgumentError, match=r"is illegal.*w2 has K = 48"):
        export("qwen3-235b-fp8", tensor_parallel=32)


def lds_bytes(config, a_bytes, b_bytes, arch, triton_version):
    """What compiling with Triton showed, with 1/16 for the padding of asynchronous copies."""
    buffer = config["BLOCK_SIZE_M"] * a_bytes + config["BLOCK_SIZE_N"] * b_bytes
    buffer *= config["BLOCK_SIZE_K"]
    stages = config["num_stages"]
    if arch == "gfx950" and triton_version >= "3.8":
        return stages * buffer * 17 / 16
    return max(stages - 1, 1) * buffer


def check_file(file, device, triton_version):
    keys = list(json.loads(file.content))
    assert keys == [str(m) for m in sorted(map(int, keys))]
    assert (keys[0], keys[-1]) == ("1", "16384")
    assert len(keys) <= 32
    configs = {tuple(config.items()): config for config in table_of(file).values()}
    assert len(configs) <= 8
    is_packed = "w4a16" in file.path
    a_bytes, b_bytes = (1, 1) if "w8a8" in file.path else (2, 4 if is_packed else 2)
    required = REQUIRED_KEYS | ({"SPLIT_K"} if is_packed and file.path[0] == "E" else set())
    block = re.search(r"block_shape=\[(\d+), ?(\d+)\]", file.path)
    for config in configs.values():
        allowed = required | (AMD_KEYS if device.arch.startswith("gfx") else set())
        assert required <= set(config) <= allowed
        assert all(config[key].bit_count() == 1 for key in REQUIRED_KEYS - {"num_stages"})
        assert config["num_warps"] <= 8
        assert config["BLOCK_SIZE_K"] * a_bytes >= 32
        assert lds_bytes(config, a_bytes, b_bytes, device.arch, triton_version) <= device.lds_bytes
        knobs = config.get("waves_per_eu", 0), config.get("kpack", 1)
        assert (*knobs, config.get("matrix_instr_nonkdim", 16)) == (0, 1, 16)
        if block:
            assert config["BLOCK_SIZE_K"] == min(map(int, block.groups()))
            assert config["BLOCK_SIZE_M"] * config["BLOCK_SIZE_N"] < 256 * 256


@pytest.mark.parametrize("name", models.NAMES)
def test_no_config_breaks_a_launch_limit(client, name):
    draw = random.Random(name)
    checked = 0
    schemes = itertools.cycle(draw.sample([None, "int4", "none", "fp8", "fp8_block"], 5))
    for device in client.list_devices().profiles:
        deployment = Deployment(
            models.FOLDER / name,
            engine=draw.choice(["vllm", "sglang"]),
            quantization=next(schemes),
            **on_triton(device.name),
        )
        if not client.search_layouts(deployment, 8).layouts:  # Not every scheme runs everywhere.
            deployment = replace(deployment, quantization="none")
        search = client.search_layouts(deployment, 8)
        if not search.layouts:
            assert search.rejected[0].violations[-1].rule == "SPARSE_ATTENTION"
            continue
        layout = draw.choice(search.layouts).layout
        version = draw.choice(["3.6.0", "3.9.0", "3.9.0"])
        answer = client.export_configs(deployment.with_layout(layout), triton_version=version)
        assert len({file.path for file in answer.files}) == len(answer.files)
        for file in answer.files:
            if file.kind in ("experts", "dense"):
                check_file(file, device, version)
                checked += 1
    assert checked > 0


@pytest.mark.parametrize("engine", ["vllm", "sglang"])
@pytest.mark.parametrize("name", ["gpt-oss-120b", "mixtral-8x7b"])
def test_a_gpu_without_fp8_gets_no_file_for_an_fp8_kernel(client, name, engine):
    deployment = Deployment(
        models.FOLDER / name,
        device="mi210",
        engine=engine,
        quantization="fp8_block",
        tensor_parallel=2,
    )
    assert not [file for file in client.export_configs(deployment).files if "fp8" in file.path]


@pytest.mark.parametrize("device", ["mi300x", "mi355x", "h100"])
def test_the_nearest_key_gives_nearly_the_best_pick(client, device):
    deployment = Deployment(
        models.FOLDER / "qwen3-235b-fp8", tensor_parallel=8, **on_triton(device)
    )
    gemms = [gemm for gemm in client.plan_model(deployment).gemms if gemm.takes_config]
    files = client.export_configs(deployment, device_names="GPU").files[:-1]
    counts = sorted({round(2 ** (step / 10)) for step in range(141)})
    for gemm, file in zip(gemms, files, strict=True):
        table, losses = table_of(file), []
        kernel = "triton_moe" if file.kind == "experts" else "triton"
        problems = [replace(gemm.problem, m=m) for m in counts]
        rankings = client.select_kernels(problems, device=device, kernel=kernel, top_k=40)
        for m, ranking in zip(counts, rankings, strict=True):
            config = table[min(table, key=lambda key: abs(key - m))] | {"GROUP_SIZE_M": 1}
            (ours,) = (
                each
                for each in ranking.choices
                if each.config.triton_options() | {"GROUP_SIZE_M": 1} == config
            )
            losses.append(math.log(ours.predicted_us / ranking.best.predicted_us))
        assert sum(losses) / len(losses) < 0.02


def test_fewer_configs_cost_more(export):
    losses = []
    for most in (1, 2, 8):
        file, record = export("mixtral-8x7b", options={"max_configs": most}).files
        assert len({tuple(config.items()) for config in table_of(file).values()}) <= most
        losses.append(json.loads(record.content)["files"][file.path]["predicted_loss"])
    assert losses[0] > losses[1] > losses[2] >= 0


def test_the_record(export):
    answer = export("deepseek-v3", expert_parallel=True)
    record = json.loads(answer.files[-1].content)
    assert (record["fingerprint"], record["layout"]) == (answer.fingerprint, "tp 8, EP")
    sources = {path: entry["source"] for path, entry in record["files"].items()}
    assert sources == {file.path: "predicted" for file in answer.files[:-1]}


def aiter_lists(answer):
    lists = [file for file in answer.files if file.kind == "aiter_list"]
    assert [file.path for file in lists] == [tuner.list_path for tuner in answer.aiter_tuners]
    return {file.path.removeprefix("aiter/"): file.content.decode().splitlines() for file in lists}


def test_with_aiter_there_are_lists_and_no_configs(export):
    answer = export("deepseek-v3", aiter=True)
    assert {file.kind for file in answer.files} == {"aiter_list", "record"}
    lists = aiter_lists(answer)
    assert lists["untuned_fmoe.csv"][:2] == [
        "token,model_dim,inter_dim,expert,topk,act_type,dtype,q_dtype_a,q_dtype_w,q_type,"
        "use_g1u1,doweight_stage1",
        "1,7168,256,256,8,ActivationType.Silu,torch.bfloat16,torch.float8_e4m3fnuz,"
        "torch.float8_e4m3fnuz,QuantType.per_1x128,1,0",
    ]
    blocks = list(csv.DictReader(lists["a8w8_blockscale_untuned_gemm.csv"]))
    assert len(blocks) == 8 * 15
    assert {"M": "16384", "N": "2112", "K": "7168"} in blocks
    assert "bf16_untuned_gemm.csv" not in lists  # vLLM reads that table only on gfx950.
    answer = export("deepseek-v3", aiter=True, device="mi355x")
    assert aiter_lists(answer)["bf16_untuned_gemm.csv"][:2] == [
        "M,N,K,bias,dtype,outdtype,scaleAB,bpreshuffle",
        "1,256,7168,False,torch.bfloat16,torch.bfloat16,False,False",
    ]
    assert [tuner.variable for tuner in answer.aiter_tuners] == [
        "AITER_CONFIG_FMOE",
        "AITER_CONFIG_GEMM_A8W8_BLOCKSCALE",
        "AITER_CONFIG_GEMM_BF16",
    ]


def test_aiters_lists_follow_the_types(export):
    lists = aiter_lists(export(compressed(8, type="float"), aiter=True, device="mi355x"))
    assert lists["a8w8_bpreshuffle_untuned_gemm.csv"][:2] == [
        "M,N,K,q_dtype_w",
        "1,768,4096,torch.float8_e4m3fn",
    ]
    assert lists["untuned_fmoe.csv"][1].endswith("e4m3fn,QuantType.per_Token,1,0")
    lists = aiter_lists(export("gpt-oss-120b", aiter=True, device="mi355x"))
    assert list(lists) == ["bf16_untuned_gemm.csv"]
    assert lists["bf16_untuned_gemm.csv"][1].startswith("1,640,2880,True,")


def test_experts_that_aiter_leaves_to_triton_get_their_file(export):
    for answer in (
        export("qwen3-235b-fp8", aiter=True),
        export("deepseek-v3", aiter=True, aiter_moe=False),
        export("kimi-k2.5", aiter=True),
    ):
        assert (len(paths(answer, "experts")), paths(answer, "dense")) == (1, [])
        assert "untuned_fmoe.csv" not in aiter_lists(answer)
