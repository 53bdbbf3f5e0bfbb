"""A model's JSON files, from the Hugging Face Hub or its local cache, as the command gets them."""

import logging
import os
import re
from pathlib import Path

from tileplan.errors import invalid

_log = logging.getLogger("tileplan")

# The config comes last, so that a snapshot which has it is whole.
FILE_NAMES = (
    *("hf_quant_config.json", "quant_config.json", "quantize_config.json"),
    *("quantization_config.json", "config.json"),
)
# In huggingface_hub's order.
_CACHE_VARIABLES = {
    "HF_HUB_CACHE": "",
    "HUGGINGFACE_HUB_CACHE": "",
    "HF_HOME": "hub",
    "XDG_CACHE_HOME": "huggingface/hub",
}
_NAME = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}(?<!\.json)", re.ASCII)
_REVISION = re.compile(r"(?!.*\.\.)\w[\w./-]{0,127}", re.ASCII)


def snapshot_of(name: str, revision: str | None, max_bytes: int) -> Path:
    """The folder with its files, which are fetched if the cache lacks them."""
    if revision and not _REVISION.fullmatch(revision):
        raise invalid(
            "revision", f"is {revision!r}; give a branch, a tag or a commit, such as main"
        )
    if cached := _find_in_cache(name, revision):
        return cached
    absence = f"{name!r}, which is not a file, a folder, or a model in {_cache()}"
    if reason := _why_not_fetched(name, revision):
        raise invalid("model", f"is {absence}; {reason}")
    endpoint = os.environ.get("HF_ENDPOINT", "").strip().rstrip("/") or "https://huggingface.co"
    _log.warning(
        "tileplan: fetching config.json, and any files on its quantisation, from %s for %s",
        re.sub("//[^/]*@", "//", endpoint),
        absence,
    )
    try:
        return _fetch(name, revision, endpoint, max_bytes)
    except Exception as error:  # Its errors and those of its HTTP library share no other base.
        cause = str(error).strip() or type(error).__name__
        raise invalid("model", f"is {absence}, and cannot be fetched: {cause}") from error


def _cache() -> Path:
    for variable, below in _CACHE_VARIABLES.items():
        if value := os.environ.get(variable):
            return Path(value, below)
    return Path.home() / ".cache/huggingface/hub"


def _find_in_cache(name: str, revision: str | None) -> Path | None:
    repository = _cache() / f"models--{name.replace('/', '--')}"
    ref = repository / "refs" / (revision or "main")
    snapshot = (
        repository
        / "snapshots"
        / (ref.read_text().strip() if ref.is_file() else revision or "main")
    )
    # A download of one commit leaves no ref. One that a ref names is not main.
    if not revision and not any(repository.glob("refs/*")):
        snapshot, *others = list(repository.glob("snapshots/*")) or [snapshot]
        if others:
            raise invalid(
                "model",
                f"has several snapshots in {repository}; give the folder of one, or its revision",
            )
    return snapshot if (snapshot / "config.json").exists() else None


def _why_not_fetched(name: str, revision: str | None) -> str | None:
    """What is more likely a mistyped path must not be sent anywhere."""
    if not _NAME.fullmatch(name):
        return "a name on the Hugging Face Hub is owner/model, so tileplan downloads nothing"
    if not revision and os.path.isdir(owner := name.partition("/")[0]):
        return (
            f"{owner} is a folder here, so tileplan downloads nothing. "
            "For the Hugging Face Hub's model, give the revision main"
        )
    switches = (os.environ.get(each, "") for each in ("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"))
    if any(value.lower() in ("1", "on", "yes", "true") for value in switches):
        return "HF_HUB_OFFLINE is set, so tileplan downloads nothing"
    return None


def _fetch(name: str, revision: str | None, endpoint: str, max_bytes: int) -> Path:
    import huggingface_hub as hub

    def size_of(file: str) -> int | None:
        url = hub.hf_hub_url(name, file, revision=revision, endpoint=endpoint)
        try:
            return hub.get_hf_file_metadata(url).size or 0
        except OSError as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            if status == 404 and file != "config.json":
                return None
            raise

    sizes = {file: size_of(file) for file in reversed(FILE_NAMES)}
    for file, size in sizes.items():
        if size and size > max_bytes:
            raise OSError(f"its {file} is over the limit of {max_bytes} bytes")
    paths = [
        hub.hf_hub_download(name, file, revision=revision, cache_dir=_cache(), endpoint=endpoint)
        for file in FILE_NAMES
        if sizes[file] is not None
    ]
    return Path(paths[-1]).parent
