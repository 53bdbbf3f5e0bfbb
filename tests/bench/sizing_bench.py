"""Times sizing beside NVIDIA's aiconfigurator, on one question. It fails if a target is missed."""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time

import models
from harness import BIN, ROOT, Server, environment, message_class

PEER = ROOT / "build/aiconfigurator"
ROUNDS, PEER_ROUNDS = 21, 3
PRICES = {"mi300x": 2.0, "mi355x": 3.5, "h200": 3.0}
OURS = (
    "--input-tokens 4000 --output-tokens 500 --requests-per-second 30 --ttft-ms 2000 --tpot-ms 50"
)
THEIRS = """cli default --model-path deepseek-ai/DeepSeek-V3 --system h200_sxm --backend vllm
    --isl 4000 --osl 500 --target-request-rate 30 --ttft 2000 --tpot 50"""


def install_peer():
    if not (PEER / "bin/aiconfigurator").exists():
        subprocess.run([sys.executable, "-m", "venv", PEER], check=True)
        subprocess.run([PEER / "bin/pip", "install", "-q", "aiconfigurator==0.12.0"], check=True)


def timed(*command):
    """Its seconds from start to exit, and what it printed."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        done = subprocess.run(
            command, cwd=folder, env=environment(), capture_output=True, text=True, check=True
        )
        return time.perf_counter() - start, done.stdout + done.stderr


def our_command_s():
    devices = [f"--device={name}={price}" for name, price in PRICES.items()]
    command = [BIN / "tileplan", "size", models.FOLDER / "deepseek-v3", *devices, *OURS.split()]
    # With no version given, the time would mostly be that of starting this machine's python3.
    command += ["--separate-prefill", "--engine-version=0.35.0"]
    return statistics.median(timed(*command)[0] for _ in range(ROUNDS))


def our_search_s():
    """No two requests are equal, so no cache can answer one."""
    times = []
    with Server() as server:
        stub = server.stub("SizeDeployment")
        for index in range(ROUNDS):
            request = message_class("SizeDeploymentRequest")(
                deployment={"config_json": json.dumps(models.config("deepseek-v3")).encode()},
                devices=[
                    {"device": {"name": name}, "price_per_gpu_hour": price + index / 1000}
                    for name, price in PRICES.items()
                ],
                workload={"input_tokens": 4000, "output_tokens": 500},
                requests_per_second=30,
                max_time_to_first_token_ms=2000,
                max_time_per_output_token_ms=50,
                separate_prefill=True,
            )
            start = time.perf_counter()
            assert stub(request.SerializeToString()).choices
            times.append(time.perf_counter() - start)
    return statistics.median(times)


def main():
    """Both weigh separate prefill servers too. tileplan has three devices, and its peer one."""
    install_peer()
    runs = [timed(PEER / "bin/aiconfigurator", *THEIRS.split()) for _ in range(PEER_ROUNDS)]
    assert all("Top Configurations" in printed for _, printed in runs)
    searches = [re.search(r"completed in ([\d.]+) seconds", printed)[1] for _, printed in runs]
    rows = {
        "the search": (our_search_s(), statistics.median(map(float, searches))),
        "the whole command": (our_command_s(), statistics.median(seconds for seconds, _ in runs)),
    }
    print(f"{'Sizing DeepSeek-V3':24} {'ms':>8} {'their ms':>10} {'ratio':>8} {'reach':>8}")
    for name, (ours, theirs) in rows.items():
        print(f"{name:24} {1000 * ours:8.1f} {1000 * theirs:10.0f} {theirs / ours:8.0f} {100:8}")
    if not all(ours < 1 and theirs / ours >= 100 for ours, theirs in rows.values()):
        sys.exit("a target was missed")
