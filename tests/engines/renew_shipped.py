"""Writes the names of the measured files that each installed release of the engines ships."""

import json
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TABLE = ROOT / "server/export/data/shipped_names.json"


def shipped_names():
    """By package, and then by the releases that have the name."""
    engines = ROOT / "build/engines"
    sites = [*engines.glob("lib/python3.*/site-packages"), *engines.glob("releases/*")]
    table = {}
    for package in ("sglang", "vllm"):
        releases_of = defaultdict(set)
        for info in (each for site in sites for each in site.glob(f"{package}-*.dist-info")):
            for file in (info.parent / package).rglob("[EN]=*,device_name=*.json"):
                releases_of[file.name].add(info.stem.removeprefix(f"{package}-"))
        groups = defaultdict(list)
        for name, releases in sorted(releases_of.items()):
            groups[" ".join(sorted(releases))].append(name)
        table[package] = dict(sorted(groups.items()))
    return table


if __name__ == "__main__":
    TABLE.write_text(json.dumps(shipped_names(), indent=0) + "\n")
