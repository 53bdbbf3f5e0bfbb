"""The process that imports one engine on one faked device, and forks for each case of a job."""

import dataclasses
import gc
import importlib
import json
import logging
import os
import signal
import sys
import tempfile
import time
import warnings
from pathlib import Path

from tileplan.describe.faked.boards import DEVICES

from . import verdict
from .case import Case
from .child import Child

_PATIENCE_S = 600


def _without_remote_code(content):
    """A folder here has only JSON files, so the engine must use its own classes."""
    if not isinstance(content, dict):
        return content
    return {key: _without_remote_code(each) for key, each in content.items() if key != "auto_map"}


def _runnable(case, folder):
    for name, content in case.model_files().items():
        Path(folder, name).write_text(json.dumps(_without_remote_code(content)))
    additions = ["--load-format", "dummy", "--skip-tokenizer-init"]
    nodes = [
        [flag.replace("$HEAD_NODE_ADDRESS", "127.0.0.1") for flag in flags] + additions
        for flags in case.nodes
    ]
    return dataclasses.replace(case, model=folder, nodes=nodes)


def _answer(start, case):
    from tileplan.describe.faked import tensors

    from . import own_code

    def run(pipe):
        signal.alarm(_PATIENCE_S)
        figures = {"step": "arguments"}
        try:
            if "--trust-remote-code" in case.nodes[0]:
                own_code.register()
            with tensors.OnFakeGpu():
                start(_runnable(case, folder), figures)
            del figures["step"]
            pipe.send({"starts": True} | figures)
        except BaseException as error:
            pipe.send(verdict.of(error) | figures)

    with tempfile.TemporaryDirectory() as folder, Child(run) as child:
        try:
            answer = child.receive()
        except verdict.Ended as error:
            answer = error.verdict
    answer = json.loads(json.dumps(answer).replace(folder, "MODEL"))
    return verdict.allowing_for_remote_code(answer, case)


def main():
    job = json.loads(Path(sys.argv[1]).read_text())
    cases = [Case(**fields) for fields in job["cases"]]
    # The engines print to stdout, so the answers take a copy of it and the rest goes to stderr.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    verdict.print_tracebacks = job["trace"]
    if not job["trace"]:
        logging.disable()
        warnings.simplefilter("ignore")
    gc.disable()  # It would double the time to import. The engines collect before they measure.

    from . import node

    board, engine = DEVICES[cases[0].device], cases[0].engine
    node.install(board)
    configs = [case.model_files()["config.json"] for case in cases]
    architectures = sorted({name for each in configs for name in each.get("architectures") or ()})
    importlib.import_module(f"judge.{engine}_image").install(board, architectures)
    start = importlib.import_module(f"judge.{engine}_start").start
    gc.freeze()
    print(f"judge: imported in {time.process_time():.1f} s", file=sys.stderr)
    for case in cases:
        began = time.monotonic()
        print(json.dumps(_answer(start, case)), file=answers, flush=True)
        print(f"judge: {Path(case.model).name}, {time.monotonic() - began:.1f} s", file=sys.stderr)
    os._exit(0)  # Unloading PyTorch takes seconds.


if __name__ == "__main__":
    main()
