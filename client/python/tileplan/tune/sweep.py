"""Times whatever a plan lists and the CSV lacks, and says how that is going."""

import sys
import time
from collections import Counter
from datetime import timedelta

from tileplan.tune.plan import TILE_KEYS, Config, Job, Plan
from tileplan.tune.results import Key, Results, key_of
from tileplan.tune.worker import Worker

# A log file gets a line this often. A terminal gets one for each config, drawn over the last.
_LOG_INTERVAL_S = 30
_ERASE_LINE = "\r\x1b[K"


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


class _Progress:
    def __init__(self, total: int) -> None:
        self._total = total
        self._done = 0
        self._started = self._logged = time.monotonic()

    def advance(self) -> None:
        self._done += 1
        now = time.monotonic()
        left_s = (now - self._started) / self._done * (self._total - self._done)
        line = f"{self._done}/{self._total} configs, about {duration(left_s)} left"
        if sys.stderr.isatty():
            print(_ERASE_LINE + line, end="", file=sys.stderr, flush=True)
        elif self._done in (1, self._total) or now - self._logged >= _LOG_INTERVAL_S:
            self._logged = now
            print(line, file=sys.stderr)

    def clear(self) -> None:
        if sys.stderr.isatty():
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)


class Sweep:
    def __init__(self, plan: Plan, worker: Worker, results: Results, retry_failed: bool) -> None:
        self._plan = plan
        self._worker = worker
        self._results = results
        self._retry_failed = retry_failed
        self.timed_count = 0
        self.failures: Counter[str] = Counter()
        self.untimed_job_count = 0

    def run(self) -> None:
        progress = _Progress(sum(len(self._pending(job)) for job in self._plan.jobs))
        for job in self._plan.jobs:
            try:
                for key, config in self._pending(job).items():
                    self._measure(job, key, config)
                    progress.advance()
            finally:
                progress.clear()
            print(f"{job.shape}: {self._verdict(job)}", flush=True)

    def _key(self, job: Job, config: Config) -> Key:
        return key_of(self._plan.target, job.shape, config, self._worker.machine.variant(job.shape))

    def _pending(self, job: Job) -> dict[Key, Config]:
        def is_pending(key: Key) -> bool:
            known = self._results.known.get(key)
            return known is None or (self._retry_failed and known.time_us is None)

        keyed = ((self._key(job, config), config) for config in job.configs)
        return {key: config for key, config in keyed if is_pending(key)}

    def _measure(self, job: Job, key: Key, config: Config) -> None:
        outcome = self._worker.measure(job.shape, config)
        self._results.add(key, outcome)
        if outcome.time_us is None:
            self.failures[outcome.failure] += 1
        else:
            self.timed_count += 1

    def _verdict(self, job: Job) -> str:
        def time_us(config: Config) -> float:
            return self._results.known[self._key(job, config)].time_us or 0

        best = min(filter(time_us, job.configs), key=time_us, default=None)
        if best is None:
            self.untimed_job_count += 1
            return "every config failed"
        parts = [f"{'x'.join(str(best[key]) for key in TILE_KEYS)} in {time_us(best):.1f} us"]
        for name, config in (("pick", job.ranked[0]), ("default", job.default)):
            if config:
                ratio = time_us(config) / time_us(best)
                parts.append(f"{name} {ratio:.2f}x" if ratio else f"{name} failed")
        return ", ".join(parts)
