"""Timing CSVs with invented times."""

import itertools
import random

HEADER = "device,arch,cu_count,family,dtype_a,m,n,k,block_m,block_n,block_k,num_warps,num_stages"
HEADER += ",time_us,flag\n"
_SIDES = (16, 32, 64, 128, 256)
_CONFIGS = list(itertools.product(_SIDES, _SIDES, (32, 64), (4, 8), (1, 2)))


def rows(weights, config_count=3):
    """For each N and K, at 64 tokens."""
    rng = random.Random(1)
    return "".join(
        f"mi300x,gfx942,304,triton,bf16,64,{n},{k},{','.join(map(str, config))},"
        f"{rng.uniform(10, 90):.3f},\n"
        for n, k in weights
        for config in rng.sample(_CONFIGS, config_count)
    )


def sweep(problem_count, config_count):
    weights = [(512 + 64 * (i % 256), 512 + 64 * (i // 256)) for i in range(problem_count)]
    return HEADER + rows(weights, config_count)


MONDAY = HEADER + rows([(1280, 8192)])
TUESDAY = HEADER + rows([(8192, 1024)], 2)
