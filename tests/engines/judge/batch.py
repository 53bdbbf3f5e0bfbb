"""Answers many cases, from the cache or in processes that import an engine."""

import dataclasses
import hashlib
import json
import math
import os
import subprocess
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fake_gpu

# Part of each key in the cache. Raise it with any change that could alter a verdict or its figures.
VERSION = 2

_FOLDER = Path(__file__).resolve().parents[1]
DEFAULT_PYTHON = _FOLDER.parents[1] / "build/engines/bin/python"


def ask(cases, processes=1, cache=None, python=DEFAULT_PYTHON, trace=False):
    """An answer for each case, in order.

    `cache` is a folder that keeps verdicts between calls. It keeps no gaps. With `trace`, the
    engines' logs and tracebacks go to stderr.
    """
    python = Path(python).absolute()
    cases = _with_releases(list(cases), python)
    servers = [[(_key(server), server) for server in case.servers()] for case in cases]
    distinct = {key: server for each in servers for key, server in each}
    files = {key: Path(cache, f"{key}.json") for key in distinct} if cache else {}
    known = {key: json.loads(file.read_text()) for key, file in files.items() if file.exists()}

    def answer_share(share):
        for key, answer in zip(share, _answers(list(share.values()), python, trace), strict=True):
            known[key] = answer | {"release": share[key].release}
            if cache and answer["starts"] is not None:
                _write_whole(files[key], json.dumps(known[key]))

    unknown = {key: server for key, server in distinct.items() if key not in known}
    with ThreadPoolExecutor(processes) as threads:
        list(threads.map(answer_share, _shares(unknown, processes)))
    return [_joined([known[key] for key, _ in each]) for each in servers]


def _release_folder(python, case):
    return python.parents[1] / "releases" / f"{case.engine}-{case.release}"


def _with_releases(cases, python):
    """The same cases, each naming a release that is installed."""
    if not python.exists():
        raise FileNotFoundError(f"{python} is missing; run tests/engines/install.sh")
    script = "import importlib.metadata, sys; print(importlib.metadata.version(sys.argv[1]))"
    usual = {
        engine: subprocess.check_output([python, "-I", "-c", script, engine], text=True).strip()
        for engine in {case.engine for case in cases}
    }
    cases = [dataclasses.replace(c, release=c.release or usual[c.engine]) for c in cases]
    for case in cases:
        if case.release != usual[case.engine] and not _release_folder(python, case).is_dir():
            wanted = f"{case.engine}=={case.release}"
            raise FileNotFoundError(f"{wanted} is missing; run tests/engines/install.sh {wanted}")
    return cases


def _key(case):
    facts = vars(case) | {"model": case.model_files(), "environment": sorted(case.environment)}
    return hashlib.sha256(json.dumps([VERSION, facts], sort_keys=True).encode()).hexdigest()


def _write_whole(file, text):
    """So that an interrupted run leaves no half of an answer."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_suffix(f".{os.getpid()}")
    draft.write_text(text)
    draft.replace(file)


def _shares(cases, processes):
    """Sets of cases that can share an import, largest first, and none above a process's due."""
    groups = defaultdict(list)
    for key, case in cases.items():
        groups[case.engine, case.release, case.device, frozenset(case.environment)].append(key)
    shares = []
    for keys in groups.values():
        count = math.ceil(len(keys) * processes / len(cases))
        shares += [{key: cases[key] for key in keys[i::count]} for i in range(count)]
    return sorted(filter(None, shares), key=len, reverse=True)


def _answers(cases, python, trace):
    """Yields them as one worker gives them."""
    with tempfile.TemporaryDirectory() as scratch:
        job, log = Path(scratch, "job.json"), Path(scratch, "log")
        fields = [vars(case) | {"model": str(Path(case.model).absolute())} for case in cases]
        job.write_text(json.dumps({"cases": fields, "trace": trace}))
        variables = fake_gpu.plain_environment() | {
            "PYTHONPATH": f"{_release_folder(python, cases[0])}{os.pathsep}{_FOLDER}",
            "PYTHONHASHSEED": "0",
            # The engines keep what they learn of a device under these.
            **dict.fromkeys(("HOME", "TMPDIR", "XDG_CACHE_HOME"), scratch),
            **dict(entry.split("=", 1) for entry in cases[0].environment),
        }
        command = [python, "-m", "judge.worker", job]
        with log.open("w") as file:
            streams = {"stdout": subprocess.PIPE, "stderr": None if trace else file}
            with subprocess.Popen(command, env=variables, cwd=scratch, **streams) as worker:
                unanswered = len(cases)
                for line in worker.stdout:
                    unanswered -= 1
                    yield json.loads(line)
        gap = f"the worker ended with status {worker.returncode}: {log.read_text()[-1000:]}"
        yield from [{"starts": None, "gap": gap, "step": "import"}] * unanswered


def _joined(answers):
    """Independent servers start if each does. The figures are of the one with the least cache."""
    for verdict in (False, None):
        if failed := [answer for answer in answers if answer["starts"] is verdict]:
            return dict(failed[0])
    least = min(answers, key=lambda answer: answer["kv_tokens"] or 0)
    return least | {"gpus": sum(answer["gpus"] for answer in answers)}
