"""Times whole-model calls over a socket, as a client sees them. It fails if a target is missed."""

import json
import statistics
import sys
import time

import models
from harness import Server, message_class

ROUNDS = 21


def milliseconds(server, method, config, layout=(), **fields):
    """The first call, and the median. No two requests are equal, so no cache can answer one."""
    stub = server.stub(method)
    times = []
    for index in range(ROUNDS):
        deployment = {"config_json": json.dumps(config).encode(), "device": {"name": "mi300x"}}
        deployment |= dict(layout, reserved_bytes=index)
        request = message_class(f"{method}Request")(deployment=deployment, **fields)
        start = time.perf_counter()
        stub(request.SerializeToString())
        times.append(1000 * (time.perf_counter() - start))
    return times[0], statistics.median(times)


def row(name, target_ms, *call, **fields):
    """Returns the median, and whether it meets the target."""
    with Server() as server:
        server.call("GetServerInfo")
        first, median = milliseconds(server, *call, **fields)
    print(f"{name:42} {first:10.1f} {median:10.1f} {target_ms:10.0f}")
    return median, median < target_ms


def main():
    model = models.config("deepseek-v3")
    deep = model | {"num_hidden_layers": 610}
    on_eight = {"tensor_parallel": 8}
    sglang = {"engine": "ENGINE_SGLANG"}
    print(f"{'DeepSeek-V3 on MI300X':42} {'first ms':>10} {'median ms':>10} {'target ms':>10}")
    plan = row("plan at tp 8, with 15 token counts", 50, "PlanModel", model, on_eight)
    search = row("search 64 GPUs, vLLM", 1000, "SearchLayouts", model, gpu_count=64)
    rows = [
        plan,
        search,
        row("search 64 GPUs, SGLang", 1000, "SearchLayouts", model, sglang, gpu_count=64),
        row("export at tp 8", 1000, "ExportConfigs", model, on_eight),
        row("plan, ten times the layers", 10 * plan[0], "PlanModel", deep, on_eight),
        row("search, ten times the layers", 10 * search[0], "SearchLayouts", deep, gpu_count=64),
    ]
    sys.exit(0 if all(met for _, met in rows) else "a target was missed")


if __name__ == "__main__":
    main()
