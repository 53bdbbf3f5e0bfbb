"""The command line."""

import argparse
import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path

from tileplan.tune import presets
from tileplan.tune.machine import OWN_KERNELS
from tileplan.tune.plan import DTYPES, ENGINES, TOP_COUNT, Shape, TuneError

_WEIGHT_FLAGS = ("dtype", "scale_block", "experts", "experts_per_token", "local_experts", "ungated")
_PLANNING_FLAGS = (
    *("dense", "moe", "preset", "export", "tokens", *_WEIGHT_FLAGS, "top_k", "all"),
    *("server", "device", "cu_count", "triton_version", "write_list", "bundle", "force"),
)
_TIMING_FLAGS = ("output", "timeout_s", "time_limit_s", "compilers", "retry_failed")
_EXAMPLES = """examples:
  %(prog)s --export /configs --time-limit-s 600
  %(prog)s --dense 4096x4096 --tokens 1,16,256
  %(prog)s --moe 256x7168 --experts 256 --experts-per-token 8 --dtype fp8 --scale-block 128
  %(prog)s --preset three-models --device mi300x --bundle tune.pyz"""


def _count(text: str) -> int:
    if not (text.strip().isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _count_or_none(text: str) -> int:
    return 0 if text.strip() == "0" else _count(text)


def _counts(text: str) -> list[int]:
    return [_count(each) for each in text.split(",")]


def _weight(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d+)x(\d+)", text.lower())):
        raise argparse.ArgumentTypeError(f"{text!r} is not two sizes, as in 4096x7168")
    return _count(sides[1]), _count(sides[2])


def _parser(prog: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=prog,
        description="Times Triton configs on this GPU, for `tileplan calibrate` and `evaluate`.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument_group("shapes, as one rank holds them").add_argument
    add("--dense", type=_weight, nargs="+", action="extend", metavar="NxK", help="outputs x inputs")
    add("--moe", type=_weight, nargs="+", action="extend", metavar="IxH", help="width x hidden")
    add("--preset", choices=presets.PRESETS, help="real models at tp 8; implies --all")
    add("--export", type=Path, metavar="FOLDER", help="check what `tileplan export` wrote there")
    tokens = ",".join(map(str, presets.TOKENS))
    add("--tokens", type=_counts, metavar="M,...", help=f"default: {tokens}")
    add("--dtype", choices=DTYPES, help="of both operands; default: bf16")
    add("--scale-block", type=_count, metavar="N", help="the side of an fp8 scale block")
    add("--experts", type=_count, metavar="N", help="on all ranks together")
    add("--experts-per-token", type=_count, metavar="N")
    add("--local-experts", type=_count, metavar="N", help="under expert parallelism")
    add("--ungated", action="store_true", help="the experts have no gate projection")

    planning = parser.add_argument_group("choosing configs")
    add = planning.add_mutually_exclusive_group().add_argument
    add("--top-k", type=_count, metavar="N", help="the best N (4), and the engine's default")
    add("--all", action="store_true", help="the kernel's whole space")
    add = planning.add_argument
    add("--server", metavar="ADDRESS", help="default: TILEPLAN_SERVER, else a local one")
    add("--device", metavar="PROFILE", help="default: TILEPLAN_DEVICE, else torch's GPU")
    add("--cu-count", type=_count, metavar="N", help="where it differs from --device's")
    add("--triton-version", metavar="X.Y.Z", help="default: the one installed")

    add = parser.add_argument_group("timing on another machine").add_argument
    add("--write-list", type=Path, metavar="FILE", help="write the configs as JSON, and stop")
    add("--bundle", type=Path, metavar="FILE.pyz", help="the same, with this program around them")
    add("--force", action="store_true", help="let those two replace a file of another kind")
    add("--from-list", type=Path, metavar="FILE", help="time these configs, with no server")

    add = parser.add_argument_group("timing").add_argument
    add("--output", type=Path, metavar="FILE", help="the CSV to add to; default: timings.csv")
    add(
        "--engine",
        choices=(*ENGINES, OWN_KERNELS),
        help="whose kernels and default; default: the export's, else the first installed",
    )
    add("--timeout-s", type=_count, metavar="S", help="for each config; default: 300")
    add("--time-limit-s", type=_count, metavar="S", help="start no config after this long")
    add("--compilers", type=_count_or_none, metavar="N", help="default: the spare cores, to 16")
    add("--retry-failed", action="store_true", help="try again what the CSV records as failed")
    return parser


def parse(argv: Sequence[str] | None, is_bundle: bool = False) -> argparse.Namespace:
    """Adds `shapes`, and leaves `top_k` None for the whole space."""
    parser = _parser("python tune.pyz" if is_bundle else "python -m tileplan.tune")
    args = parser.parse_args(argv)
    try:
        if is_bundle or args.from_list:
            _refuse(args, _PLANNING_FLAGS, "the list already fixes the shapes and configs")
        else:
            args.tokens = args.tokens or presets.TOKENS
            args.shapes = _shapes(args)
        if args.write_list or args.bundle:
            # An engine also decides which default is listed.
            unused = _TIMING_FLAGS + (("engine",) if args.engine == OWN_KERNELS else ())
            _refuse(args, unused, "nothing is timed now; give it on the GPU machine")
        else:
            _refuse(args, ["force"], "timings are only ever added to")
        if args.cu_count and not args.device:
            raise TuneError("--cu-count needs --device, for the other figures")
    except TuneError as error:
        parser.exit(2, f"tileplan.tune: {error}\n")
    if not (args.top_k or args.all or args.preset):
        args.top_k = TOP_COUNT
    args.output = args.output or Path("timings.csv")
    args.timeout_s = args.timeout_s or 300
    return args


def _refuse(args: argparse.Namespace, names: Sequence[str], reason: str) -> None:
    for name in names:
        if getattr(args, name):
            raise TuneError(f"--{name.replace('_', '-')} has no effect: {reason}")


def _shapes(args: argparse.Namespace) -> list[Shape]:
    if not (args.dense or args.moe or args.preset or args.export):
        raise TuneError(
            "give --dense, --moe, --preset or --from-list, or else --export; --help has examples"
        )
    if not (args.dense or args.moe):
        _refuse(args, _WEIGHT_FLAGS, "a preset or an export has its own")
    if not args.moe:
        _refuse(args, _WEIGHT_FLAGS[2:], "it describes the weights of --moe")
    elif not (args.experts and args.experts_per_token):
        raise TuneError("--moe needs --experts and --experts-per-token")
    types = args.dtype or "bf16", args.scale_block or 0
    # Holding every expert is no expert parallelism, and must not be filed as another problem.
    local = args.local_experts if args.local_experts != args.experts else None
    routing = args.experts, args.experts_per_token, local or 0, args.ungated
    weights = [
        *presets.PRESETS.get(args.preset, ()),
        *(Shape(1, n, k, *types) for n, k in args.dense or ()),
        *(Shape(1, n, k, *types, *routing) for n, k in args.moe or ()),
    ]
    return list(dict.fromkeys(dataclasses.replace(w, m=m) for w in weights for m in args.tokens))
