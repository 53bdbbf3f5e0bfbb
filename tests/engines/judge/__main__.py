"""Prints, as JSON, what vLLM or SGLang makes of a launch command on a faked node of 8 GPUs.

The flags follow `--`. Each further `--` begins the flags of another node.
The exit status is 0 if the engine starts, 1 if it refuses, and 3 for a gap in the fake.
"""

import argparse
import json
import sys
from pathlib import Path

# Run as a folder, this is in no package, and its neighbours are on the path in the package's place.
if not __package__:
    sys.path[0] = str(Path(__file__).resolve().parents[1])

import judge
from judge.case import ENGINES


def main():
    sections = [[]]
    for word in sys.argv[1:]:
        if word == "--":
            sections.append([])
        else:
            sections[-1].append(word)
    parser = argparse.ArgumentParser("judge", description=__doc__)
    parser.add_argument("model", help="a folder with a config.json")
    parser.add_argument("--engine", choices=ENGINES, default="vllm")
    parser.add_argument("--release", help="one that install.sh was asked for, such as 0.36.0")
    parser.add_argument("--device", choices=judge.DEVICES, default="mi300x")
    parser.add_argument("--reserved-gib", type=float, default=0, help="for activations and graphs")
    parser.add_argument("--env", action="append", default=[], metavar="NAME=value")
    parser.add_argument("--trace", action="store_true", help="print logs and tracebacks")
    args = parser.parse_args(sections[0])
    try:
        case = judge.Case(
            model=args.model,
            engine=args.engine,
            device=args.device,
            nodes=sections[1:] or [[]],
            environment=args.env,
            reserved_bytes=int(args.reserved_gib * 2**30),
            release=args.release,
        )
        (answer,) = judge.ask([case], trace=args.trace)
    except (ValueError, FileNotFoundError) as error:
        parser.error(str(error))
    print(json.dumps(answer, indent=2))
    return {True: 0, False: 1, None: 3}[answer["starts"]]


sys.exit(main())
