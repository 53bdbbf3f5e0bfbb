"""Lists what vLLM builds for the reference models, by the code of `python -m tileplan.describe`.

vLLM remembers its GPU, so `in_new_process` gives each call a process of its own.
"""

import json
import multiprocessing
import os
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import fake_gpu

from tileplan.describe import build
from tileplan.describe.faked.boards import DEVICES
from tileplan.describe.weights import Inventory

TENSOR_PARALLEL_SIZES = (2, 3, 4, 8, 16, 32)


def in_new_process(function, *args):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *args).result()


def _start(device, aiter, configs):
    environment = fake_gpu.plain_environment()
    os.environ.clear()
    os.environ.update(environment)
    names = {name for config in configs for name in json.loads(config).get("architectures", ())}
    build.start_vllm(DEVICES[device], aiter, names)


def layouts_of(folders):
    """A case for each model and layout. Expert parallelism is tried where there are experts."""
    configs = {folder.name: (folder / "config.json").read_bytes() for folder in folders}
    _start("mi300x", False, configs.values())
    cases = []
    for name, config in configs.items():
        with build.without_code({"config.json": config}) as copy:
            # Every model is legal on one rank, so an error there is a gap in the stand-ins.
            whole = _text_only(copy, 1, False)
            cases.append({"model": name, "tp": 1, "ep": False, "weights": whole["weights"]})
            choices = [False, True] if any(w["experts"] for w in whole["weights"]) else [False]
            cases += [
                {"model": name, "tp": tp, "ep": ep, **_text_only(copy, tp, ep)}
                for tp in TENSOR_PARALLEL_SIZES
                for ep in choices
            ]
    return cases


def _text_only(folder, tp, ep):
    try:
        built = build.build(folder, tp, ep, language_model_only=True, mm_encoder_tp_mode="data")
    except build.RefusalError as error:
        return {"illegal": str(error)}
    return {"weights": _rows(Inventory(built), with_inputs=False)}


def answers_to(cases, files):
    """To cases of the corpus, all on one GPU. `files` has each model's."""
    _start(cases[0]["device"], cases[0]["aiter"], [each["config.json"] for each in files.values()])
    answers = []
    for case in cases:
        with build.without_code(files[case["model"]]) as copy:
            try:
                inventory = Inventory(build.build(copy, case["tp"], case["ep"]))
            except build.RefusalError as error:
                answers.append({"illegal": str(error)})
                continue
        answers.append(
            {
                "weights": _rows(inventory, with_inputs=True),
                "weight_bytes": inventory.total_bytes(),
                "tower_bytes": inventory.tower_bytes,
            }
        )
    return answers


def _rows(inventory, with_inputs):
    counts = Counter()
    for weight in inventory.weights():
        if weight["role"] == "embedding":
            continue
        is_routed = weight["role"].startswith("expert")
        row = {key: weight[key] for key in ("name", "n", "k")}
        row["experts"] = inventory.experts.local_num_experts if is_routed else 0
        row["type"] = weight["stored_dtype"]
        if is_routed and weight.get("scaling") == "block":
            row["block"] = weight["scale_block_k"]
        if with_inputs and "scaling" in weight:
            row |= {"activation": weight["activation_dtype"], "execution": weight["execution"]}
        counts[json.dumps(row)] += len(weight["layers"])
    return [json.loads(row) | {"layers": count} for row, count in counts.items()]
