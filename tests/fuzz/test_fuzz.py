"""Runs libFuzzer on each request type, route and reader. A crash is left in build/fuzz/found."""

import json
import os
import subprocess

import checkpoints
import corpus
import descriptions
import pytest
from google.protobuf import json_format
from harness import ROOT, api, message_class
from json_calls import VOCAB, head_of, request_of
from sample_requests import CONFIGS, REQUESTS

from tileplan.describe.document import config_digest

FOLDER = ROOT / "build/fuzz"
DATA = ROOT / "tests/data"
SECONDS = os.environ.get("FUZZ_SECONDS", "60")


def _description(name):
    whole = descriptions.read(name) | {"config_digest": config_digest({})}
    return json.dumps(whole | {"layouts": whole["layouts"][:3]}).encode()


def _without_long_lists(name):
    config = corpus.config(name)
    config.get("quantization_config", {}).pop("modules_to_not_convert", None)
    return json.dumps(config).encode()


def _json_call(prefix, method, fields):
    request = message_class(f"{method}Request")(**fields)
    body = json_format.MessageToDict(request, preserving_proto_field_name=True)
    if "deployment" in fields:
        body["deployment"]["config_json"] = json.loads(fields["deployment"]["config_json"])
    return f"/{prefix}/{method}\n{json.dumps(body)}".encode()


ROUTES = [("v1", name) for name in REQUESTS] + [
    ("view", "SizeDeployment"),
    ("view", "SearchLayouts"),
]
FAMILIES = """deepseek-v4.1-flash glm-5.3-flash kimi-k3 llama-3.3-nemotron-super-49b-v1
    mimo-v2-flash minimax-m3-mxfp8 muse-glimmer-30b qwen2.5-vl-default"""
FILES = {
    "description": [*map(_description, descriptions.MODELS)],
    "family_config": [*map(_without_long_lists, FAMILIES.split())],
    "quantization_section": [json.dumps(each).encode() for each in checkpoints.SECTIONS.values()]
    + [json.dumps(corpus.config("llama-3.1-70b-quark-fp8-kv")["quantization_config"]).encode()],
    "aiter_table": [
        b"gfx,cu_num,M,N,K,libtype,kernelId,us,kernelName\n"
        b"gfx942,304,1,64,128,ck,8,3.5,a8w8_blockscale_1x128x128_256x16x64x256_intrawave_v1\n"
    ],
    "calibration": [(DATA / "calibration/format_1.json").read_bytes()],
    "device": [
        b'{"name": "half", "base_profile": "mi300x", "cu_count": 152, "xcd_count": "4"}',
        b'{"base_profile": "h100", "links": {"node_gb_per_s": 64.5, "point_to_point": true}}',
        b'{"base_profile": "h20", "flops_per_cycle": {"at_16_bits": 512}}',
        b'{"format_version": 1, "source": "hip", "devices": [{"arch": "gfx942", "cu_count": 38}]}',
    ],
    "http_bytes": [
        request_of("/v1/PlanVocab", VOCAB, expect="100-continue", authorization="Bearer a") * 2,
        head_of("/v1/ListDevices", transfer_encoding="chunked")
        + b"2;a=b\r\n{}\r\n0\r\nc: d\r\n\r\n",
        head_of("/?a", "GET", host="[::1]:7471") + head_of("/view/SearchLayouts?YQ==", "POST"),
    ],
    "json_routes": [
        _json_call(*route, each) for route in ROUTES for each in REQUESTS[route[1]][:3]
    ],
    "kfd": [
        b"simd_count 1216\nsimd_per_cu 4\ngfx_target_version 90402\nnum_xcc 8\n"
        b"lds_size_in_kb 64\nlevel 2\nsize 4096\ntype 11\nweight 15\nmax_bandwidth 64000\n"
    ],
    "measurements": [
        b"arch,family,dtype_a,m,n,k,experts,topk,block_m,block_n,block_k,num_warps,split_k,time_us,flag\n"
        b'gfx942,triton,bf16,8,64,64,,,16,16,32,4,1,"2.5",\nsm90,triton_moe,fp8,8,64,64,8,2,16,32,64,4,1,3,near_best\n'
    ],
    "model_config": CONFIGS,
    "quantize_config": [
        b'{"w_bit": 4, "q_group_size": 128}',
        b'{"bits": 4, "dynamic": {"-:a": {}}}',
    ],
    "result_file": [path.read_bytes() for path in sorted((DATA / "runs").glob("*.jsonl"))],
    "shape_log": [
        *(path.read_bytes() for path in sorted((DATA / "logs").iterdir())),
        b"M;N;K;count;dtype\n1;2;3;4;fp8\n",
        b"GemmTunableOp_Half_TN,tn_1280_32_8192,Default,0.1\n",
        b"token,model_dim,inter_dim,expert,topk,dtype\n1,7168,256,256,8,torch.bfloat16\n",
    ],
    "tokens": [b"# old\r\nsecret\n"],
}


@pytest.mark.parametrize("target", [*api()[1], *FILES])
def test_fuzz(target, tmp_path):
    seeds = FILES.get(target) or [
        message_class(f"{target}Request")(**fields).SerializeToString()
        for fields in REQUESTS[target]
    ]
    inputs, found = FOLDER / "corpus" / target, FOLDER / "found"
    for folder in (inputs, found):
        folder.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(seeds):
        (inputs / f"seed-{index}").write_bytes(seed)
    flags = [f"-max_total_time={SECONDS}", "-timeout=30", f"-artifact_prefix={found}/{target}-"]
    # Protobuf's library is not instrumented, so ASan would misjudge its lists.
    variables = {
        "FUZZ_TARGET": target,
        "FUZZ_FOLDER": tmp_path,
        "ASAN_OPTIONS": "detect_container_overflow=0",
    }
    with open(FOLDER / f"{target}.log", "w+", errors="replace") as log:
        status = subprocess.call(
            [FOLDER / "bin/fuzz", inputs, *flags], env=os.environ | variables, stderr=log
        )
        log.seek(0)
        assert status == 0, log.read()[-6000:]
