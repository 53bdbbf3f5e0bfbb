"""The CSV of timings. A row is flushed as soon as it is known, so a later run can resume."""

import codecs
import csv
import fcntl
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tileplan.tune.plan import Config, Shape, Target, TuneError

COLUMNS = (
    *("source", "device", "arch", "cu_count", "family", "dtype_a", "dtype_b", "dtype_out"),
    *("layout", "m", "n", "k", "batch", "experts", "topk", "block_m", "block_n", "block_k"),
    *("num_warps", "num_stages", "waves_per_eu", "group_m", "split_k", "matrix_instr", "variant"),
    *("time_us", "samples", "flag", "scale_block", "local_experts", "ungated", "kpack"),
)
_KEY_COLUMNS = [column for column in COLUMNS if column not in ("time_us", "samples", "flag")]
_HEADER = ",".join(COLUMNS).encode()
_LONGEST_CAUSE = 120

# The cells that say what was timed.
Key = tuple[str, ...]


@dataclass(frozen=True)
class Outcome:
    """A time, or else why there is none."""

    time_us: float | None = None
    samples: int | None = None
    failure: str = ""
    has_hung: bool = False


def key_of(target: Target, shape: Shape, config: Config, variant: str) -> Key:
    side = config.get("matrix_instr_nonkdim")
    cells = {
        "source": "tileplan",
        "device": target.device,
        "arch": target.arch,
        "cu_count": target.cu_count,
        "family": "triton" + "_moe" * bool(shape.experts) + "_blockscale" * bool(shape.scale_block),
        "dtype_a": shape.dtype,
        "dtype_b": shape.dtype,
        "dtype_out": shape.out_dtype,
        "layout": "mk_nk",
        "m": shape.m,
        "n": shape.n,
        "k": shape.k,
        "batch": 1,
        "experts": shape.experts or "",
        "topk": shape.topk or "",
        "block_m": config["BLOCK_SIZE_M"],
        "block_n": config["BLOCK_SIZE_N"],
        "block_k": config["BLOCK_SIZE_K"],
        "num_warps": config["num_warps"],
        "num_stages": config["num_stages"],
        "waves_per_eu": config.get("waves_per_eu", ""),
        "group_m": config["GROUP_SIZE_M"],
        "split_k": 1,
        "matrix_instr": f"{side}x{side}" if side else "",
        "variant": variant,
        "scale_block": shape.scale_block or "",
        "local_experts": shape.local_experts or "",
        "ungated": 1 if shape.ungated else "",
        "kpack": config.get("kpack", ""),
    }
    return tuple(str(cells[column]) for column in _KEY_COLUMNS)


def _failure_flag(cause: str) -> str:
    """One cell, whichever separator a spreadsheet splits on, so no part can start a formula."""
    plain = re.sub(r'[^ -~]|[,;"]', " ", cause)
    return "failed: " + " ".join(plain.split())[:_LONGEST_CAUSE].rstrip()


class Results:
    """Holds the file locked until it is closed."""

    def __init__(self, path: Path, interpreted: bool) -> None:
        self._path = path
        self._flag = "interpreted" if interpreted else ""
        self.known: dict[Key, Outcome] = {}
        if path.exists() and not path.is_file():
            raise TuneError(f"{path} is not a plain file, so a run could not resume from it")
        self._file = path.open("a+b")
        try:
            self._lock()
            self._resume()
        except BaseException:
            self.close()
            raise

    def add(self, key: Key, outcome: Outcome) -> None:
        cells = dict(zip(_KEY_COLUMNS, key, strict=True))
        if outcome.time_us is None:
            cells["flag"] = _failure_flag(outcome.failure)
        else:
            time_us = f"{outcome.time_us:.3f}"
            cells |= {"time_us": time_us, "samples": str(outcome.samples), "flag": self._flag}
        line = io.StringIO()
        csv.DictWriter(line, COLUMNS, lineterminator="\n").writerow(cells)
        self._append(line.getvalue().encode())
        self.known[key] = outcome

    def close(self) -> None:
        self._file.close()

    def _append(self, line: bytes) -> None:
        self._file.write(line)
        self._file.flush()

    def _lock(self) -> None:
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise TuneError(f"another run is writing {self._path}; give another --output") from None

    def _resume(self) -> None:
        self._file.seek(0)
        content = self._file.read()
        # A line with no end was cut short, even if it has every cell: the last may lack digits.
        whole, newline, cut = content.removeprefix(codecs.BOM_UTF8).rpartition(b"\n")
        header, *lines = whole.splitlines() or [b""]
        if not (header == _HEADER if newline else _HEADER.startswith(cut)):
            raise TuneError(
                f"{self._path} does not start with the header that tileplan.tune writes, so it "
                "cannot be added to; give another --output"
            )
        for number, line in enumerate(lines, start=2):
            if line.strip(b", "):
                self._remember(line, f"{self._path}:{number}")
        self._file.truncate(len(content) - len(cut))
        if not newline:
            self._append(_HEADER + b"\n")

    def _remember(self, line: bytes, place: str) -> None:
        try:
            [cells] = csv.reader([line.decode()])
            if len(cells) != len(COLUMNS):
                raise ValueError(f"it has {len(cells)} cells, not {len(COLUMNS)}")
            row = dict(zip(COLUMNS, cells, strict=True))
            outcome = _outcome_of(row)
        except (csv.Error, ValueError) as error:
            raise TuneError(f"{place}: {error}; mend or delete that line") from error
        if not outcome.failure and row["flag"] != self._flag:
            raise TuneError(
                f"{place}: interpreted and real times cannot mix; give another --output"
            )
        self.known[tuple(row[column] for column in _KEY_COLUMNS)] = outcome


def _outcome_of(row: Mapping[str, str]) -> Outcome:
    if row["flag"].startswith("failed:"):
        return Outcome(failure=row["flag"])
    if not float(row["time_us"]) > 0:
        raise ValueError(f"time_us is {row['time_us']}")
    return Outcome(float(row["time_us"]), int(row["samples"]))
