"""Installs the packages as a user would, away from the checkout."""

import re
import shutil
import subprocess
import sys

from harness import BIN, ROOT, environment


def git_url(folder):
    """A repository of the working tree as it is now, committed or not."""
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in [["init", "-q"], ["add", "."], [*author, "commit", "-qm", "test"]]:
        subprocess.run(["git", *command], cwd=folder, check=True)
    return f"git+{folder.as_uri()}"


def check_sizing(program, **options):
    """The installed command prints what the built one does."""
    words = ["size", "/dev/stdin", "--device", "mi300x=2", "--device", "h200=3", "--gpus", "16"]
    words += ["--input-tokens", "4000", "--output-tokens", "500", "--engine-version", "0.35.0"]
    config = (ROOT / "tests/data/models/deepseek-v3/config.json").read_bytes()
    printed = subprocess.check_output([*program, *words], input=config, **options)
    assert b"vllm serve" in printed
    built = [BIN / "tileplan", *words]
    assert printed == subprocess.check_output(built, input=config, env=environment())


def run_readme_example(folder, *requirements):
    """Runs it and `tileplan size` in a new virtual environment, which it returns."""
    venv = folder / "venv"
    variables = environment(PYTHONPATH="")
    subprocess.run([sys.executable, "-m", "venv", venv], env=variables, check=True)
    subprocess.run([venv / "bin/pip", "install", "-q", *requirements], env=variables, check=True)
    pattern = r"```python\n(.*?)```\n+```text\n(.*?)```"
    example, shown = re.search(pattern, (ROOT / "README.md").read_text(), re.DOTALL).groups()
    command = [venv / "bin/python", "-W", "error", "-c", example]
    result = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert (result.stdout, result.stderr, result.returncode) == (shown, "", 0)
    check_sizing([venv / "bin/tileplan"], cwd=folder, env=variables)
    return venv
