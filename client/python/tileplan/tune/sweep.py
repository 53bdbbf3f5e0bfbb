"""Times whatever a plan lists and the CSV lacks, and says how that is going."""

import sys
import time
from collections import Counter, defaultdict
from concurrent import futures
from datetime import timedelta

from tileplan.tune.compilers import Case, Compilers
from tileplan.tune.machine import Machine
from tileplan.tune.plan import Config, Job, Plan
from tileplan.tune.progress import Progress
from tileplan.tune.results import Key, Outcome, Results, key_of
from tileplan.tune.worker import Worker

# A log file gets a line this often.
_LOG_INTERVAL_S = 30
# Enough that making each problem's tensors again for every round costs little.
_CONFIGS_IN_ROUND = 24


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


class _Count(Progress):
    def __init__(self, total: int) -> None:
        super().__init__("tileplan.tune", f"0/{total} configs")
        self._total = total
        self._done = 0
        self._started = self._logged = time.monotonic()

    def advance(self) -> None:
        self._done += 1
        now = time.monotonic()
        left_s = (now - self._started) / self._done * (self._total - self._done)
        self.task = f"{self._done}/{self._total} configs, about {duration(left_s)} left"
        is_due = self._done in (1, self._total) or now - self._logged >= _LOG_INTERVAL_S
        if is_due and not self.is_visible:
            self._logged = now
            print(self.task, file=sys.stderr)


class Sweep:
    def __init__(self, plan: Plan, machine: Machine, results: Results, retry_failed: bool) -> None:
        self._plan = plan
        self._machine = machine
        self._results = results
        self._retry_failed = retry_failed
        self.timed_count = 0
        self._has_warned = False
        self._pending = self._find_pending()
        self.left_count = len(self._pending)
        self._progress = _Count(self.left_count)
        self.failures: Counter[str] = Counter()

    def run(self, worker: Worker, compilers: Compilers, deadline: float | None) -> None:
        """Starts no config after `deadline`, which is on the monotonic clock."""
        compiling = compilers.compile(self._pending.values())
        with self._progress:
            for (key, case), compiled in zip(self._pending.items(), compiling, strict=True):
                futures.wait([compiled], deadline and deadline - time.monotonic())
                if deadline and time.monotonic() >= deadline:
                    return
                self._record(key, self._measure(worker, case, compiled.result()))
                self._progress.advance()

    def outcomes(self, job: Job) -> list[Outcome | None]:
        """For each of the job's configs. None if it has not been tried."""
        return [self._results.known.get(self._key(job, config)) for config in job.configs]

    def _key(self, job: Job, config: Config) -> Key:
        return key_of(self._plan.target, job.shape, config, self._machine.variant(job.shape))

    def _find_pending(self) -> dict[Key, Case]:
        """In rounds over the problems, so that a run that stops early has served them alike."""
        rounds: defaultdict[int, dict[Key, Case]] = defaultdict(dict)
        for job in self._plan.jobs:
            for index, config in enumerate(job.configs, start=-len(job.leaders)):
                key = self._key(job, config)
                known = self._results.known.get(key)
                if known is None or (self._retry_failed and known.time_us is None):
                    rounds[index // _CONFIGS_IN_ROUND][key] = job.shape, config
        return {key: case for number in sorted(rounds) for key, case in rounds[number].items()}

    def _measure(self, worker: Worker, case: Case, compiled: Outcome) -> Outcome:
        if compiled.has_hung:
            return compiled
        outcome = worker.measure(*case)
        if compiled.failure and not outcome.failure and not self._has_warned:
            self._has_warned = True
            warning = f"compiling ahead failed, which slows the run: {compiled.failure}"
            self._progress.tell(f"warning: {warning}")
        return outcome

    def _record(self, key: Key, outcome: Outcome) -> None:
        self._results.add(key, outcome)
        self.left_count -= 1
        if outcome.time_us is None:
            self.failures[outcome.failure] += 1
        else:
            self.timed_count += 1
