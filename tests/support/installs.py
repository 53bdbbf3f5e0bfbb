"""Installs the packages as a user would, away from the checkout."""

import re
import shutil
import subprocess
import sys

from harness import ROOT, environment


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


def run_readme_example(folder, *requirements):
    """In a new virtual environment, which it returns."""
    venv = folder / "venv"
    variables = environment(PYTHONPATH="")
    subprocess.run([sys.executable, "-m", "venv", venv], env=variables, check=True)
    subprocess.run([venv / "bin/pip", "install", "-q", *requirements], env=variables, check=True)
    pattern = r"```python\n(.*?)```\n+```text\n(.*?)```"
    example, shown = re.search(pattern, (ROOT / "README.md").read_text(), re.DOTALL).groups()
    command = [venv / "bin/python", "-W", "error", "-c", example]
    result = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert (result.stdout, result.stderr, result.returncode) == (shown, "", 0)
    return venv
