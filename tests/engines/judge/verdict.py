"""Tells an engine's refusal from a gap in the fake. When in doubt, it is a gap."""

import contextlib
import dis
import io
import re
import traceback
from pathlib import Path

print_tracebacks = False

_IN_ENGINE = re.compile(r".*/((?:vllm|sglang)/.*)")
# Not ImportError or OSError: those speak of this machine, and not of the command.
_COMPLAINTS = (AssertionError, RuntimeError, ValueError)
_UNKNOWN_TYPE = "Transformers does not recognize this architecture"
_LONGEST_TEXT = 1000


class Ended(BaseException):
    """Carries a verdict. No `except Exception` in an engine can swallow it."""

    @property
    def verdict(self):
        return self.args[0]


def _one_line(text):
    return " ".join(str(text).split())[:_LONGEST_TEXT]


def refusal(text):
    return Ended({"starts": False, "refusal": _one_line(text)})


def gap(text):
    return Ended({"starts": None, "gap": _one_line(text)})


@contextlib.contextmanager
def parser_exits_as_refusals():
    printed = io.StringIO()
    try:
        with contextlib.redirect_stderr(printed):
            yield
    except SystemExit:
        raise refusal(printed.getvalue().rpartition("error: ")[2]) from None


def _innermost(error):
    entry = error.__traceback__
    while entry.tb_next:
        entry = entry.tb_next
    return entry


def _is_deliberate(error):
    """Whether a `raise` or an `assert` of the engine's made it, and all that led to it."""
    if "faked.stand_ins" in str(error) or not error.__traceback__:
        return False
    if _UNKNOWN_TYPE in str(error):  # The engines leave this check to transformers.
        return True
    entry = _innermost(error)
    code = entry.tb_frame.f_code
    earlier = error.__cause__ or error.__context__
    return (
        isinstance(error, _COMPLAINTS)
        and _IN_ENGINE.match(code.co_filename) is not None
        and dis.opname[code.co_code[entry.tb_lasti]] == "RAISE_VARARGS"
        and (earlier is None or _is_deliberate(earlier))
    )


def of(error):
    """The fields of an answer that say why a start ended with this error."""
    if isinstance(error, Ended):
        return error.verdict
    if print_tracebacks:
        traceback.print_exception(error)
    if type(error).__module__.startswith("pydantic") and hasattr(error, "errors"):
        first = error.errors()[0]
        error = first.get("ctx", {}).get("error")
        if not isinstance(error, BaseException):  # A field's declared type or range.
            text = f"{'.'.join(map(str, first['loc']))}: {first['msg']}, not {first['input']!r}"
            return (gap if "faked.stand_ins" in text else refusal)(text).verdict
    frame = traceback.extract_tb(error.__traceback__)[-1]
    in_engine = _IN_ENGINE.match(frame.filename)
    file = in_engine[1] if in_engine else Path(frame.filename).name
    text = str(error) or frame.line
    if _is_deliberate(error):
        return refusal(text).verdict | {"raised_in": f"{file}, {frame.name}"}
    return gap(f"{type(error).__name__} at {file}:{frame.lineno}: {text}").verdict


def allowing_for_remote_code(answer, case):
    """A type that only the model's own code defines might load, were that code here."""
    trusted = any(flag.replace("_", "-") == "--trust-remote-code" for flag in case.nodes[0])
    has_code = "auto_map" in case.model_files()["config.json"]
    if trusted and has_code and _UNKNOWN_TYPE in answer.get("refusal", ""):
        return gap("the model's type needs its remote code").verdict | {"step": answer["step"]}
    return answer
