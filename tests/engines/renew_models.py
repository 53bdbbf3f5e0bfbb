"""Asks real vLLM for the layouts of every model in tests/data/models, and writes expected.json."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fake_gpu
import vllm_weights

FOLDER = Path(__file__).resolve().parents[1] / "data/models"
# Each imports vLLM, which takes as long as several models do.
_PROCESS_COUNT = 2


def expected_text(folders):
    def ask(share):
        return fake_gpu.run("vllm", "gfx942", vllm_weights.layouts_of, share).value

    with ThreadPoolExecutor() as threads:
        shares = threads.map(ask, [folders[i::_PROCESS_COUNT] for i in range(_PROCESS_COUNT)])
        cases = sorted((case for share in shares for case in share), key=lambda each: each["model"])
    return "[\n" + ",\n".join(map(json.dumps, cases)) + "\n]\n"


def model_folders():
    return sorted(path.parent for path in FOLDER.glob("*/config.json"))


if __name__ == "__main__":
    (FOLDER / "expected.json").write_text(expected_text(model_folders()))
    print(f"Wrote {FOLDER / 'expected.json'}. `git diff` shows what vLLM now does differently.")
