"""What `python -m tileplan.describe` wrote for the corpus's unknown types."""

import json

import corpus
from harness import ROOT

FOLDER = ROOT / "tests/data/descriptions"
MODELS = {each["model"]: each for each in corpus.UNKNOWN_TYPES}


def path_of(name):
    return FOLDER / f"{name}.json"


def read(name):
    return json.loads(path_of(name).read_text())


def saved_model(name, parent):
    (folder := parent / name).mkdir()
    (folder / "config.json").write_text(json.dumps(MODELS[name]["config"]))
    return folder
