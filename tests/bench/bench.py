"""Prints each speed beside what it is compared with. Name groups of rows to run only those."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import sizing_bench
from harness import BUILD, Server

PROGRAM = BUILD / "tests/bench/bench-rows"
# The work, what it is compared with, and the ratio to reach.
ROWS = {
    "pick": ("Origami pick, pow2", "upstream's C++", ">= 75"),
    "pick 2048": ("Origami pick, 2,048 candidates", "upstream's C++", ">= 100"),
    "top 5": ("Origami top 5, pow2", "upstream's C++", ">= 25"),
    "handler": ("Decode, pick, schedule, encode", "upstream's C++ pick", ">= 10"),
    "dense": ("Calibrated pick, dense", "upstream's C++ pick", ">= 5"),
    "experts": ("Calibrated pick, experts", "upstream's C++ pick", ">= 5"),
    "dense h100": ("Calibrated pick, dense, H100", "upstream's C++ pick", ">= 5"),
    "experts h100": ("Calibrated pick, experts, H100", "upstream's C++ pick", ">= 10"),
    "table": ("A table to M = 16,384", "every selection", ">= 10"),
    "table, bare picks": ("The same table", "every pick, no schedule", ""),
    "server cpu": ("Server CPU for each in a batch", "upstream's C++ pick", ">= 10"),
    "one call": ("One SelectKernels call, median", "an empty RPC", "<= 1.1"),
    "one call, cached": ("  from the cache, for the floor", "an empty RPC", ""),
    "threads": ("A large batch on two threads", "one thread", ">= 1.8"),
    "threads, rpc": ("  with the client and network", "one thread", ""),
    "flood": ("One call in a flood, p99", "an empty RPC in it", "<= 2"),
    "select_kernel": ("select_kernel, with no server", "upstream's Python", ">= 5"),
    "select_kernel, given": ("  with the 150 as candidates", "upstream's Python", ">= 5"),
    "selector": ("The drop-in selector", "upstream's Python", ">= 2"),
    "selector, remote": ("The drop-in, with a server", "upstream's Python", ""),
    "latency": ("A problem_t and its latency", "upstream's, from Python", ">= 0.1"),
    "latency, bare": ("  with its problem made before", "upstream's, from Python", ">= 0.1"),
    "python batch": ("Each of 1,000 from Python", "upstream's Python", ">= 10"),
    "python lookup": ("A table lookup in Python", "upstream's Python", ">= 100"),
}
for size in ["problems", "candidates", "shards"]:
    ROWS[size] = (f"The usual {size}", "ten times as many", "<= 11")
    ROWS[f"{size} memory"] = ("  its memory, in KiB", "ten times as many", "<= 11")
LINE = "{:32} {:24} {:>9} {:>9} {:>7} {:>7} {:6} {:>22}"


def show(name, ours, theirs, ratio, instructions=""):
    work, against, reach = ROWS[name]
    sign, _, bar = reach.partition(" ")
    missed = reach and (ratio < float(bar) if sign == ">=" else ratio > float(bar))
    figures = [f"{value:.{2 if value < 100 else 0}f}" for value in (ours, theirs, ratio)]
    print(
        LINE.format(work, against, *figures, reach, "MISSED" if missed else "", instructions),
        flush=True,
    )


def rows(*arguments, under=()):
    printed = subprocess.check_output([*under, PROGRAM, *map(str, arguments)], text=True)
    return {row.pop("name"): row for row in map(json.loads, printed.splitlines())}


def count_instructions():
    """Each row dumps three counts: its warm-up's, ours and theirs."""
    with tempfile.TemporaryDirectory() as folder:
        callgrind = ["valgrind", "-q", "--tool=callgrind", f"--callgrind-out-file={folder}/out"]
        callgrind += ["--dump-after=tileplan::bench::EndOfSide()"]
        callgrind += ["--toggle-collect=tileplan::bench::Timed(*"]
        counts = {}
        for index, (name, row) in enumerate(rows("count", under=callgrind).items()):
            dumps = [Path(folder, f"out.{3 * index + side}").read_text() for side in (2, 3)]
            totals = [int(re.search(r"^totals: (\d+)", dump, re.MULTILINE)[1]) for dump in dumps]
            counts[name] = " / ".join(str(total // row["items"]) for total in totals)
        return counts


def show_all(measured):
    for name, row in measured.items():
        show(name, **row)


def select():
    counts = count_instructions()
    show_all({name: row | {"instructions": counts[name]} for name, row in rows("select").items()})


def server():
    with Server() as running:
        show_all(rows("server", running.address, running.process.pid))
    with Server("--threads", 1) as one, Server("--threads", 2) as two:
        show_all(rows("threads", one.address, two.address))


def scale():
    show_all(rows("scale"))


def python():
    import python_rows  # It loads torch.

    show_all(python_rows.measure())


def load():
    with Server("--max-waiting-calls", 32) as running:
        measured = rows("flood", running.address)
    show("flood", **measured["flood"])
    print(
        "  The flood had {ours} costly calls answered, and {theirs} refused.".format(
            **measured["flood calls"]
        )
    )
    with Server() as running:
        rows("soak", running.address)
        status = Path(f"/proc/{running.process.pid}/status").read_text()
    peak_mb = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6
    print(f"A million distinct calls took the server to {peak_mb:.0f} MB, and 200 is the most.")


def sizing():
    sizing_bench.main()


if __name__ == "__main__":
    groups = {group.__name__: group for group in [select, server, scale, python, load, sizing]}
    print(LINE.format("work", "against", "us", "their us", "ratio", "reach", "", "instructions"))
    for name in sys.argv[1:] or groups:
        groups[name]()
