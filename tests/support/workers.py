"""Long-lived users of each client, alike to a test. Each takes its settings from variables."""

import itertools
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from harness import BUILD, PATIENCE_S, environment

import tileplan

CALLS_PER_ROUND = 4


class PythonWorker:
    def __init__(self, address, timeout_s=15, retry_s=5, **variables):
        with mock.patch.dict(os.environ, environment(**variables), clear=True):
            self._client = tileplan.Client(
                address,
                device="mi300x",
                timeout_s=timeout_s,
                retry_s=retry_s,
                cooldown_s=0,
                degrade=False,
            )
        self._serials = itertools.count(1)

    def _call(self, serial):
        count = 600 if serial % 8 == 0 else 1
        problems = [tileplan.Problem(serial + i, 4096, 2048) for i in range(count)]
        assert len(self._client.select_kernels(problems)) == count

    def round(self):
        """Makes distinct calls at once, and returns "OK" or an error."""
        try:
            with ThreadPoolExecutor(CALLS_PER_ROUND) as pool:
                list(pool.map(self._call, itertools.islice(self._serials, CALLS_PER_ROUND)))
        except tileplan.TileplanError as error:
            return f"{type(error).__name__}: {error}"
        return "OK"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.close()


class CppWorker:
    def __init__(self, address, timeout_s=15, retry_s=5, **variables):
        self._process = subprocess.Popen(
            [BUILD / "tests/caller", str(timeout_s), str(retry_s)],
            env=environment(TILEPLAN_SERVER=address, **variables),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def round(self):
        print(file=self._process.stdin, flush=True)
        return self._process.stdout.readline().strip()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate(timeout=PATIENCE_S)
        assert self._process.returncode == 0


WORKERS = [PythonWorker, CppWorker]
