"""The command line."""

import argparse
import contextlib
import importlib.metadata
import importlib.util
import json
import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tileplan._drafts import Output
from tileplan._launch_rules import PROFILES
from tileplan._model_files import find_config, model_files
from tileplan._torch_gpu import arch_of
from tileplan.describe import build, document
from tileplan.describe.faked.boards import BY_ARCH, DEVICES, Board
from tileplan.errors import TileplanError
from tileplan.tune.progress import Progress

# The first whose layers say what they cache through get_kv_cache_config.
_OLDEST_VLLM = (0, 35)
_EXAMPLE = """Example:
  python -m tileplan.describe allenai/Olmo-3-7B-Instruct --device mi300x --out olmo.json
  tileplan layouts allenai/Olmo-3-7B-Instruct --device mi300x --description olmo.json"""


class DescribeError(Exception):
    pass


def _rank_count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and 1 <= int(text) <= build.MAX_RANKS):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 to {build.MAX_RANKS}")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m tileplan.describe",
        description="Has this Python's vLLM build a model with no GPU and no weights, "
        "and writes what it built.",
        epilog=_EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("model", help="a config.json, a model's folder, or its name on the Hugging Face Hub")
    add("--revision", help="of that name: a branch, a tag or a commit")
    add("--device", help="a profile or an architecture; by default this machine's GPU")
    add("--aiter", action="store_true", help="the engine runs AMD's aiter kernels")
    add(
        "--tp",
        type=_rank_count,
        action="append",
        default=[],
        help="a size beside those up to 16 that divide the heads; repeat it",
    )
    add("--trust-remote-code", action="store_true", help="let vLLM run the model's Python files")
    add(
        "-o", "--out", "--output", type=Path, metavar="FILE", help="by default, the standard output"
    )
    add("--force", action="store_true", help="replace a file that is not a description")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    try:
        _run(args)
    except (DescribeError, TileplanError, OSError) as error:
        _tell(str(error))
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _tell(news: str) -> None:
    print(f"tileplan.describe: {news}", file=sys.stderr)


def _is_description(path: Path) -> bool:
    with open(path, "rb") as file:
        return b'"config_digest"' in file.read(4096)


def _run(args: argparse.Namespace) -> None:
    output = args.out and Output(args.out, "a description", _is_description, args.force)
    board = _board(args.device)
    if args.aiter and not board.is_amd:
        raise DescribeError("--aiter is set, but aiter runs only on AMD's GPUs")
    files = model_files(args.model, args.revision)
    config = _parsed(files)
    _check_vllm()
    progress = Progress("tileplan.describe", "loading vLLM")
    with _stdout_to_stderr(), _source(args, files) as model, progress:
        build.start_vllm(board, args.aiter, config.get("architectures") or ())
        progress.task = "building the model"
        try:
            made = document.describe(
                model,
                args.tp,
                lambda layout: progress.tell(_outcome(layout)),
                trust_remote_code=args.trust_remote_code,
                revision=args.revision if args.trust_remote_code else None,
            )
        except (build.RefusalError, ValueError) as error:
            raise DescribeError(
                _why_not(args, config, str(error).replace(model, args.model))
            ) from error
    asked = {
        "format_version": document.FORMAT_VERSION,
        "config_digest": document.config_digest(files),
        "arch": board.arch,
        "aiter": args.aiter,
        "trust_remote_code": args.trust_remote_code,
    }
    text = document.text_of(asked | made)
    if not output:
        sys.stdout.write(text)
        return
    output.write(text.encode())
    words = [args.model, "--device", args.device or board.profile, "--description", str(args.out)]
    words += ["--aiter"] * args.aiter + (["--revision", args.revision] if args.revision else [])
    _tell(f"wrote {args.out}. Next: tileplan layouts {shlex.join(words)}")


def _board(name: str | None) -> Board:
    if not (name := name or os.environ.get("TILEPLAN_DEVICE") or _own_arch()):
        raise DescribeError(
            "there is no GPU here; name the one to plan for, such as --device mi300x"
        )
    name = name.lower()
    if board := DEVICES.get(name) or BY_ARCH.get(PROFILES[name].arch if name in PROFILES else name):
        return board
    raise DescribeError(f"--device is {name!r}; use one of {', '.join([*PROFILES, *BY_ARCH])}")


def _own_arch() -> str | None:
    if not importlib.util.find_spec("torch"):
        return None
    import torch

    return arch_of(torch.cuda.get_device_properties(0)) if torch.cuda.is_available() else None


def _parsed(files: dict[str, bytes]) -> dict[str, Any]:
    """The config, once every file is known to be an object."""
    parsed = {}
    for field, content in files.items():
        name = field.replace("_json", ".json")
        try:
            parsed[field] = json.loads(content) if content or field == "config_json" else {}
        except (ValueError, RecursionError) as error:
            raise DescribeError(f"the model's {name} is not JSON: {error}") from error
        if not isinstance(parsed[field], dict):
            raise DescribeError(f"the model's {name} must be an object")
    config: dict[str, Any] = parsed["config_json"]
    if parsed["quantize_config_json"] and "quantization_config" not in config:
        raise DescribeError(
            "vLLM reads this model's quantize_config.json only if it is told the method; copy it "
            "into config.json as quantization_config, with a quant_method"
        )
    return config


def _check_vllm() -> None:
    try:
        version = importlib.metadata.version("vllm")
    except importlib.metadata.PackageNotFoundError:
        raise DescribeError(
            f"{sys.executable} has no vLLM; run this with the engine's Python"
        ) from None
    if tuple(int(part) for part in version.split(".")[:2]) < _OLDEST_VLLM:
        raise DescribeError(f"this vLLM is {version}, and it takes 0.35.0 or later")


def _source(
    args: argparse.Namespace, files: dict[str, bytes]
) -> contextlib.AbstractContextManager[str]:
    """What vLLM is given for the model."""
    if not args.trust_remote_code:
        named = {
            "config.json": files["config_json"],
            "hf_quant_config.json": files["hf_quant_config_json"],
        }
        return build.without_code({name: content for name, content in named.items() if content})
    if not os.path.exists(args.model):
        _tell(f"vLLM will fetch the Python files of {args.model}, and run them")
        return contextlib.nullcontext(args.model)
    if (config := find_config(args.model)).name != "config.json":
        raise DescribeError("with --trust-remote-code, give the model's folder")
    return contextlib.nullcontext(str(config.parent.absolute()))


@contextlib.contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """vLLM logs to the standard output, where the description may go."""
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)


def _outcome(layout: dict[str, Any]) -> str:
    name = f"tp {layout['tensor_parallel']}{', EP' if layout['expert_parallel'] else ''}"
    return f"{name}: {'refused: ' + layout['refusal'] if 'refusal' in layout else 'built'}"


def _why_not(args: argparse.Namespace, config: dict[str, Any], complaint: str) -> str:
    text = f"vLLM cannot describe this model, even on one GPU: {complaint}"
    if "auto_map" in config and not args.trust_remote_code:
        text += (
            "\nIts config points to Python files. If it needs them, read them, "
            "and add --trust-remote-code."
        )
    return text
