"""Requests for every RPC, as the fields of each."""

import json

import models

GEMM = {"m": 64, "n": 4096, "k": 4096, "a_dtype": "bf16"}
EXPERTS = GEMM | {"a_dtype": "fp8", "scale_block_k": 128, "expert_count": 8, "experts_per_token": 2}
CONFIG = {"tile": {"m": 64, "n": 64, "k": 64}}
CUSTOM = {"device": {"custom": {"base_profile": "mi355x"}}, "candidates": [CONFIG]}
CHOICES = [({}, GEMM), (CUSTOM, GEMM), (CUSTOM | {"kernel": "KERNEL_TRITON"}, GEMM)]
CHOICES += [({"kernel": "KERNEL_TRITON_MOE", "cost_model": model}, EXPERTS) for model in (1, 2)]
MESH = {"mesh": [2, 4], "placements": [{"shard_dim": 0}, {"shard_dim": 1}]}
CONFIGS = [json.dumps(models.config(name)).encode() for name in models.NAMES]
ON_EIGHT = [{"config_json": config, "tensor_parallel": 8} for config in CONFIGS]
WORKLOAD = {"input_tokens": 1000, "output_tokens": 200}
LOADED = WORKLOAD | {"concurrency": 16}
RUN = {"workload": LOADED, "time_per_output_token_ms": 20}
REQUESTS = {
    "GetServerInfo": [{}],
    "ListDevices": [{}],
    "SelectKernels": [{"selection": selection, "problems": [gemm]} for selection, gemm in CHOICES],
    "PlanSchedules": [{"items": [{"problem": GEMM | {"m": 4096}, "config": CONFIG}]}],
    "PlanKernelTable": [{"selection": s, "problem": p, "max_configs": 2} for s, p in CHOICES],
    "PlanShardedGemm": [{"problem": GEMM, "shard_count": 8, "split": "SPLIT_K"}],
    "PlanShards": [MESH | {"shape": [64, 64], "format": {"dtype": "bf16"}}],
    "PlanCompose": [MESH | {"local_shapes": [{"dims": [4, 4]}] * 8}],
    "PlanPadding": [{"shape": [50, 70], "target_tile": {}, "dtype": "i8"}],
    "PlanVocab": [{"vocab_size": 50257, "mesh": [1, 8], "rule": "VOCAB_RULE_TILE_ALIGNED"}],
    "PlanCoreRange": [{"core_count": 32}],
    "PlanTenstorrentMatmul": [
        {"chip": "n150", "kind": kind, "m": 32, "k": 4096, "n": 4096} for kind in (1, 2, 3)
    ],
    "PlanModel": [{"deployment": each, "token_counts": [64]} for each in ON_EIGHT],
    "SearchLayouts": [
        {"deployment": {"config_json": config}, "gpu_count": 4} for config in CONFIGS
    ],
    "PredictServing": [
        {"deployment": each, "workloads": [LOADED], "runs": [RUN]} for each in ON_EIGHT
    ],
    "SizeDeployment": [
        {
            "deployment": {"config_json": config},
            "devices": [{"device": {"name": "h200"}, "price_per_gpu_hour": 3}],
            "workload": WORKLOAD,
            "max_time_per_output_token_ms": 50,
            **goal,
        }
        for config in CONFIGS
        for goal in ({"max_gpu_count": 8}, {"requests_per_second": 9, "separate_prefill": True})
    ],
    "ExportConfigs": [
        {"deployment": each | {"aiter": aiter}} for each in ON_EIGHT for aiter in (False, True)
    ],
}
