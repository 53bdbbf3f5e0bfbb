"""Asks real vLLM for the layouts in tests/data/models, and for tests/data/descriptions."""

import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import descriptions
import fake_gpu
import vllm_weights

FOLDER = Path(__file__).resolve().parents[1] / "data/models"
# Each imports vLLM, which takes as long as several models do.
_PROCESS_COUNT = 2


def expected_text(folders):
    def ask(share):
        return vllm_weights.in_new_process(vllm_weights.layouts_of, share)

    with ThreadPoolExecutor() as threads:
        shares = threads.map(ask, [folders[i::_PROCESS_COUNT] for i in range(_PROCESS_COUNT)])
        cases = sorted((case for share in shares for case in share), key=lambda each: each["model"])
    return "[\n" + ",\n".join(map(json.dumps, cases)) + "\n]\n"


def description_text(name):
    with tempfile.TemporaryDirectory() as scratch:
        folder = descriptions.saved_model(name, Path(scratch))
        command = [sys.executable, "-m", "tileplan.describe", folder, "--device", "mi300x"]
        return subprocess.check_output(command, env=fake_gpu.plain_environment(), text=True)


def model_folders():
    return sorted(path.parent for path in FOLDER.glob("*/config.json"))


if __name__ == "__main__":
    (FOLDER / "expected.json").write_text(expected_text(model_folders()))
    for name in descriptions.MODELS:
        descriptions.path_of(name).write_text(description_text(name))
    print("Wrote them. `git diff` shows what vLLM now does differently.")
