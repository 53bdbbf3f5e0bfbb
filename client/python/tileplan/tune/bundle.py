"""Packs this program and a list of configs into one file that Python runs."""

import io
import zipfile
from importlib import resources
from pathlib import Path

from tileplan.tune.plan import Plan, TuneError

_LIST = "tileplan/list.json"
# An empty tileplan/__init__.py stands in for the client, which the other machine cannot load.
_FIXED_FILES = {
    "tileplan/__init__.py": "",
    "__main__.py": """\
import pkgutil

from tileplan.tune.cli import main

if __name__ == "__main__":
    main(bundled_list=pkgutil.get_data("tileplan", "list.json"))
""",
}


def make_bundle(plan: Plan) -> bytes:
    sources = [each for each in resources.files("tileplan.tune").iterdir() if each.is_file()]
    files = _FIXED_FILES | {f"tileplan/tune/{each.name}": each.read_text() for each in sources}
    for name in ("_drafts.py", "_torch_gpu.py"):
        files[f"tileplan/{name}"] = (resources.files("tileplan") / name).read_text()
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in {**files, _LIST: plan.to_json()}.items():
            archive.writestr(name, text)
    return content.getvalue()


def is_bundle(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return {_LIST, *_FIXED_FILES} <= set(archive.namelist())
    except zipfile.BadZipFile:
        return False


def is_list(path: Path) -> bool:
    try:
        return bool(Plan.from_json(path.read_bytes(), str(path)))
    except TuneError:
        return False
