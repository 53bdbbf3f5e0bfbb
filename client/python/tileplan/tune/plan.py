"""What is to be timed, and the JSON list that carries it to another machine."""

import dataclasses
import json
import re
from dataclasses import dataclass
from typing import Any

FORMAT_VERSION = 1
DTYPES = ("bf16", "fp16", "fp8", "int8")
TOP_COUNT = 4
ENGINES = {"vllm": "vLLM", "sglang": "SGLang"}

# What a kernel is launched with, as in the engines' config files.
Config = dict[str, int]
TILE_KEYS = ("BLOCK_SIZE_M", "BLOCK_SIZE_N", "BLOCK_SIZE_K")
_REQUIRED_KEYS = (*TILE_KEYS, "GROUP_SIZE_M", "num_warps", "num_stages")
_AMD_KEYS = ("waves_per_eu", "matrix_instr_nonkdim", "kpack")


class TuneError(Exception):
    """Stops a run. The message is for the user."""


def _check_count(name: str, value: object, least: int) -> None:
    if type(value) is not int or not least <= value < 2**31:
        raise TuneError(f"{name} is {value!r}; it must be a whole number from {least} to 2^31 - 1")


@dataclass(frozen=True)
class Shape:
    """A GEMM of m tokens, or a pair of expert GEMMs of width n and hidden size k. 0 is unset."""

    m: int
    n: int
    k: int
    dtype: str = "bf16"
    scale_block: int = 0
    experts: int = 0
    topk: int = 0
    local_experts: int = 0
    ungated: bool = False

    def __post_init__(self) -> None:
        for name in ("m", "n", "k"):
            _check_count(name, getattr(self, name), 1)
        for name in ("scale_block", "experts", "topk", "local_experts"):
            _check_count(name, getattr(self, name), 0)
        if self.dtype not in DTYPES:
            raise TuneError(f"dtype is {self.dtype!r}; the choices are {', '.join(DTYPES)}")
        if self.scale_block and self.dtype != "fp8":
            raise TuneError(f"a scale block needs fp8, and dtype is {self.dtype}")
        if self.scale_block not in (0, 32, 64, 128, 256):
            raise TuneError(f"the scale block is {self.scale_block}; set it to 32, 64, 128 or 256")
        if self.experts:
            self._check_experts()
        elif self.topk or self.local_experts or self.ungated:
            raise TuneError("a dense GEMM has no experts to route to, keep local or leave ungated")

    def _check_experts(self) -> None:
        if not 1 <= self.topk <= self.experts:
            raise TuneError(f"experts per token is {self.topk}; set it from 1 to {self.experts}")
        if self.local_experts > self.experts:
            raise TuneError(f"{self.local_experts} local experts are more than all {self.experts}")
        if self.scale_block and (self.n % self.scale_block or self.k % self.scale_block):
            raise TuneError(
                f"experts of {self.n}x{self.k} would split a scale block of {self.scale_block}; "
                "give the smaller block that the engine uses for this width"
            )

    @property
    def held_experts(self) -> int:
        return self.local_experts or self.experts

    @property
    def out_dtype(self) -> str:
        return "fp16" if self.dtype == "fp16" else "bf16"

    @property
    def weight_name(self) -> str:
        dtype = self.dtype + (f"/{self.scale_block}" if self.scale_block else "")
        local = f"{self.local_experts} of " if self.local_experts else ""
        experts = f", {local}{self.experts} experts" if self.experts else ""
        return f"{self.n}x{self.k} {dtype}{experts}"

    def __str__(self) -> str:
        return f"{self.weight_name}, m={self.m}"


@dataclass(frozen=True)
class Job:
    shape: Shape
    # The model's favourite comes first.
    ranked: list[Config]
    default: Config | None
    # What an exported file gives this shape, which may differ from the model's favourite.
    exported: Config | None = None

    def __post_init__(self) -> None:
        if not self.ranked:
            raise TuneError(f"{self.shape} has no configs")
        for config in self.configs:
            if not {*_REQUIRED_KEYS} <= config.keys() <= {*_REQUIRED_KEYS, *_AMD_KEYS}:
                raise TuneError(
                    f"a config of {self.shape} has the keys {', '.join(config)}; it needs "
                    f"{', '.join(_REQUIRED_KEYS)}, and may have {', '.join(_AMD_KEYS)}"
                )
            for key, value in config.items():
                _check_count(key, value, 0 if key in _AMD_KEYS else 1)

    @property
    def pick(self) -> Config:
        """What the engine would run in place of its default."""
        return self.exported or self.ranked[0]

    @property
    def leaders(self) -> list[Config]:
        """The configs that are timed on every problem before the rest are on any."""
        return _distinct([*self.ranked[:TOP_COUNT], self.exported, self.default])

    @property
    def configs(self) -> list[Config]:
        return _distinct([*self.leaders, *self.ranked])


def _distinct(configs: list[Config | None]) -> list[Config]:
    return list({frozenset(each.items()): each for each in configs if each}.values())


@dataclass(frozen=True)
class Target:
    """The GPU that was planned for."""

    device: str
    arch: str
    cu_count: int
    triton_version: str | None = None

    def __post_init__(self) -> None:
        _check_count("cu_count", self.cu_count, 1)
        for name in (self.device, self.arch):
            # They go into the CSV, where a spreadsheet must not take them for formulas.
            if not re.fullmatch(r"[A-Za-z][\w ().-]*", name):
                raise TuneError(f"{name!r} cannot name a device; use a letter, then plain words")


@dataclass(frozen=True)
class Plan:
    target: Target
    jobs: list[Job]
    # The engine whose defaults the jobs hold.
    baseline: str = "vllm"

    def __post_init__(self) -> None:
        if self.baseline not in ENGINES:
            raise TuneError(f"baseline is {self.baseline!r}; the choices are {', '.join(ENGINES)}")

    @property
    def config_count(self) -> int:
        return sum(len(job.configs) for job in self.jobs)

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **dataclasses.asdict(self)}) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes, origin: str) -> "Plan":
        try:
            return cls._from_fields(json.loads(text))
        except KeyError as error:
            raise TuneError(f"{origin} is not a list of configs: it lacks {error}") from error
        except (AttributeError, TypeError, ValueError) as error:
            raise TuneError(f"{origin} is not a list of configs: {error}") from error
        except TuneError as error:
            raise TuneError(f"{origin}: {error}") from error

    @classmethod
    def _from_fields(cls, fields: Any) -> "Plan":
        fields = {**fields}
        if (version := fields.pop("format_version")) != FORMAT_VERSION:
            raise TuneError(f"format_version is {version!r}; this tileplan reads {FORMAT_VERSION}")
        jobs = [Job(**{**job, "shape": Shape(**job["shape"])}) for job in fields["jobs"]]
        if not jobs:
            raise TuneError("it lists no shapes")
        return cls(**{**fields, "target": Target(**fields["target"]), "jobs": jobs})
