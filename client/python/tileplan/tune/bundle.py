"""Packs this program and a list of configs into one file that Python runs."""

import zipfile
from importlib import resources
from pathlib import Path

from tileplan.tune.plan import Plan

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


def write_bundle(plan: Plan, path: Path) -> None:
    sources = [each for each in resources.files("tileplan.tune").iterdir() if each.is_file()]
    files = _FIXED_FILES | {f"tileplan/tune/{each.name}": each.read_text() for each in sources}
    files["tileplan/_torch_gpu.py"] = (resources.files("tileplan") / "_torch_gpu.py").read_text()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in {**files, "tileplan/list.json": plan.to_json()}.items():
            archive.writestr(name, text)
