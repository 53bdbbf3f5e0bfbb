"""The parts of a selection that stay the same from one problem to the next, each made once."""

import dataclasses
import functools
import operator
from collections.abc import Callable, Hashable, Iterable, Sized
from typing import Any, Generic, TypeVar

from tileplan import _api
from tileplan._encode import Reusable, encode, encode_as
from tileplan._in_process import Core, Curve
from tileplan.errors import InvalidArgumentError, invalid
from tileplan.kernels import KernelConfig, Problem

Key = TypeVar("Key", bound=Hashable)

# A candidate takes under 1 KiB here and in the core together, and a selection as much as eight.
_MOST_CANDIDATES = 32768
_CANDIDATES_IN_SELECTION = 8


class Selection(Reusable):
    """The API's Selection. Its candidates are KernelConfigs."""

    def __init__(self, candidates: Iterable[Any] | None, **fields: Any) -> None:
        if candidates is not None:
            candidates = [c if isinstance(c, KernelConfig) else KernelConfig(c) for c in candidates]
            if not candidates:  # The server would answer with tiles that the caller does not have.
                raise invalid("selection.candidates", "is empty; give at least one, or None")
        unset = dict.fromkeys(("kernel", "triton_version", "cu_limit", "cost_model", "baseline"))
        super().__init__(unset | fields, candidates=candidates)


class Question:
    """A SelectKernelsRequest that lacks only its problem."""

    def __init__(self, selection: Selection, **options: Any) -> None:
        self.selection = selection
        self._fields = {"selection": selection, "top_k": 1, **options}
        # At once, so that one with a bad value is never kept.
        self._encoded = encode("SelectKernels", self._fields)
        self._prepared: object | None = None

    def request(self, problem: object) -> dict[str, Any]:
        return {**self._fields, "problems": [problem]}

    def rank(self, core: Core, gemm_format: "Format", m: int, n: int, k: int) -> Any:
        """The API's Ranking, or None if only the whole request can say what is wrong."""
        if (prepared := self._prepared or self._prepare(core)) and gemm_format.encoded:
            ranking = core.rank(prepared, gemm_format.encoded, m, n, k)
            return ranking and _ranking_class().FromString(ranking)
        return None

    def curve(self, core: Core, gemm_format: "Format") -> Curve | None:
        if (prepared := self._prepared or self._prepare(core)) and gemm_format.encoded:
            return core.curve(prepared, gemm_format.encoded)
        return None

    def _prepare(self, core: Core) -> object | None:
        self._prepared = core.prepare(self._encoded)
        return self._prepared


@functools.cache
def _ranking_class() -> Any:
    return _api.message_class("Ranking")


class Questions(Generic[Key]):
    """Keeps what `make` makes of each key. It needs no lock: at worst, one is made twice."""

    def __init__(self, make: Callable[[Key], Question]) -> None:
        self._make = make
        self._known: dict[Key, Question] = {}
        self._candidate_count = 0

    def __getitem__(self, key: Key) -> Question:
        try:
            return self._known[key]
        except KeyError:
            pass
        except TypeError:
            return self._make(key)  # It holds a list or the like, which may change.
        question = self._make(key)
        candidates: Sized = question.selection["candidates"] or ()
        if self._candidate_count > _MOST_CANDIDATES:
            self._known, self._candidate_count = {}, 0
        if _is_immutable(candidates):
            self._candidate_count += _CANDIDATES_IN_SELECTION + len(candidates)
            self._known[key] = question
        return question


def _is_immutable(candidates: Any) -> bool:
    try:
        hash(tuple(candidates))
    except TypeError:
        return False
    return True


class CandidateList(tuple[Any, ...]):
    """Quick to hash, and to compare with another that holds the same objects."""

    def __hash__(self) -> int:
        return hash((len(self), *self[:1], *self[-1:]))


class Format:
    """A Problem less its sizes."""

    def __init__(self, *fields: Any) -> None:
        self._fields = fields
        try:
            self.encoded: bytes | None = encode_as(_api.message_class("Problem"), self.at(0, 0, 0))
        except InvalidArgumentError:
            self.encoded = None

    def at(self, m: int, n: int, k: int) -> Problem:
        return Problem(m, n, k, *self._fields)


_FORMAT_FIELDS = operator.attrgetter(*(field.name for field in dataclasses.fields(Problem)[3:]))
# With types, since a batch of 1.0 is refused and one of 1 is not.
_known_format = functools.lru_cache(maxsize=1024, typed=True)(Format)


def format_of(problem: Problem) -> Format:
    fields = _FORMAT_FIELDS(problem)
    try:
        return _known_format(*fields)
    except TypeError:
        return Format(*fields)
