"""The corpus of published and written configs, and what vLLM built from them."""

import functools
import gzip
import json
from collections import Counter

from harness import ROOT

FOLDER = ROOT / "tests/data/coverage"
NAMES = sorted(path.name for path in FOLDER.iterdir() if path.is_dir())
CASES = json.loads((FOLDER / "expected.json").read_text())
UNKNOWN_TYPES = json.loads((FOLDER / "unknown-types.json").read_text())


@functools.cache
def files(name):
    """The content of each of a model's files, by its name without any .gz."""
    return {
        path.name.removesuffix(".gz"): (gzip.decompress if path.suffix == ".gz" else bytes)(
            path.read_bytes()
        )
        for path in (FOLDER / name).iterdir()
    }


def config(name, **changes):
    """A change goes to the language model, wherever the file keeps it."""
    whole = json.loads(files(name)["config.json"])
    whole.get("text_config", whole).update(changes)
    return whole


def saved(name, parent):
    """As a user has it: a folder of plain files."""
    folder = parent / name
    folder.mkdir(parents=True, exist_ok=True)
    for file, content in files(name).items():
        (folder / file).write_bytes(content)
    return folder


def layout_of(case):
    fields = {"device": case["device"], "aiter": case["aiter"]}
    return fields | {"tensor_parallel": case["tp"], "expert_parallel": case["ep"]}


def _layers_by_kind(rows):
    """Names are only a guide, and weights of one row are no GEMMs."""
    counts = Counter()
    for *kind, layer_count in rows:
        if kind[0] > 1:
            counts[tuple(kind)] += layer_count
    return counts


def planned_weights(plan):
    return _layers_by_kind(
        (w.n, w.k, w.expert_count, w.stored_dtype, w.scaling and w.activation_dtype, w.layer_count)
        for w in plan.weights
    )


def built_weights(case):
    return _layers_by_kind(
        (w["n"], w["k"], w["experts"], w["type"], w.get("activation"), w["layers"])
        for w in case["weights"]
    )


def parameter_bytes(plan):
    """Of rank 0, without what loading adds."""
    rank = plan.memory.rank_groups[0]
    paddings = [padding for weight in plan.weights for padding in weight.paddings]
    strides = sum(padding.bytes for padding in paddings if padding.kind == "row_stride")
    return rank.weight_bytes - rank.buffer_bytes - strides
