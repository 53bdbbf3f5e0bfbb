"""What a run found: each problem's fastest config, and whether the picks beat the default."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from tileplan.tune.plan import TILE_KEYS, Config, Job, Shape
from tileplan.tune.results import Outcome

# Two runs on an H100 differed by up to this much.
_HARM = 1.05


class Timed:
    def __init__(self, job: Job, outcomes: Sequence[Outcome | None]) -> None:
        self.job = job
        self._configs = job.configs
        self._outcomes = outcomes
        self.has_failed = all(each and each.failure for each in outcomes)

    @property
    def speedup(self) -> float | None:
        """The default's time over the pick's. It is 0 if only the pick failed."""
        pick, default = self._outcome(self.job.pick), self._outcome(self.job.default)
        if not (pick and default and default.time_us):
            return None
        return default.time_us / pick.time_us if pick.time_us else 0

    def __str__(self) -> str:
        pairs = zip(self._outcomes, self._configs, strict=True)
        times = [(each.time_us, config) for each, config in pairs if each and each.time_us]
        if not times:
            return f"{self.job.shape}: {'every config failed' if self.has_failed else 'not timed'}"
        best_us, best = min(times, key=lambda pair: pair[0])
        parts = [f"{'x'.join(str(best[key]) for key in TILE_KEYS)} in {best_us:.1f} us"]
        pick_name = "exported" if self.job.exported else "pick"
        for name, config in ((pick_name, self.job.pick), ("default", self.job.default)):
            if outcome := self._outcome(config):
                ratio = f"{outcome.time_us / best_us:.2f}x" if outcome.time_us else "failed"
                parts.append(f"{name} {ratio}")
        return f"{self.job.shape}: {', '.join(parts)}"

    def _outcome(self, config: Config | None) -> Outcome | None:
        return self._outcomes[self._configs.index(config)] if config else None


def _speedups(problems: Sequence[Timed]) -> dict[Shape, dict[int, float]]:
    by_weight: defaultdict[Shape, dict[int, float]] = defaultdict(dict)
    for each in problems:
        if (speedup := each.speedup) is not None:
            by_weight[replace(each.job.shape, m=1)][each.job.shape.m] = speedup
    return by_weight


def harmed_weights(problems: Sequence[Timed]) -> list[str]:
    """Those whose pick failed somewhere, or is clearly slower over all token counts."""
    return [
        weight.weight_name
        for weight, by_m in _speedups(problems).items()
        if not all(by_m.values()) or statistics.geometric_mean(by_m.values()) * _HARM < 1
    ]


def describe(problems: Sequence[Timed], engine: str) -> str:
    by_weight = _speedups(problems)
    lines = [str(each) for each in problems]
    if by_weight:
        title = f"Kernel speed-up over {engine}'s default, as a geometric mean over token counts:"
        lines += ["", title]
        lines += [f"  {weight.weight_name}: {_verdict(by_weight[weight])}" for weight in by_weight]
    return "\n".join(lines) + "\n"


def _verdict(speedups: dict[int, float]) -> str:
    if failed := [m for m, speedup in speedups.items() if not speedup]:
        return f"FAILS at m={', '.join(map(str, failed))}"
    mean, least = statistics.geometric_mean(speedups.values()), min(speedups.values())
    verdict = (
        f"{mean:.2f}x over {len(speedups)}, from {least:.2f}x to {max(speedups.values()):.2f}x"
    )
    if slower := [m for m, speedup in speedups.items() if speedup * _HARM < 1]:
        verdict += f"; SLOWER at m={', '.join(map(str, slower))}"
    return verdict
