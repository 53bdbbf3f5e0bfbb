"""The built-in winners, as the rows of a measurement file."""

import json

from harness import ROOT

TABLE = ROOT / "server/gemm/calibrated/data/winners.json"
HEADER = "source,device,arch,family,dtype_a,m,n,k,experts,topk,block_m,block_n,block_k,num_warps"
HEADER += ",num_stages,variant,time_us\n"
_ARCHS = {"a100": "sm80", "h100": "sm90", "h200": "sm90", "mi350x": "gfx950", "mi355x": "gfx950"}


def rows():
    lines = []
    for weight in json.loads(TABLE.read_text())["weights"]:
        board = weight["board"]
        family = (
            "triton" + "_moe" * ("experts" in weight) + "_blockscale" * ("scale_block" in weight)
        )
        head = ["vllm", board, _ARCHS.get(board, "gfx942"), family, weight["dtype"]]
        sizes = [weight.get(key, "") for key in ("n", "k", "experts", "topk")]
        variant = "from_32" * ("from_32" in weight)
        for m, *config in weight["winners"]:
            lines.append(",".join(map(str, [*head, m, *sizes, *config, variant, ""])) + "\n")
    return lines
