"""What the docs show is what happens, and what they point to is there."""

import os
import re
import shlex
import subprocess

import pytest
import yaml
from harness import BIN, ROOT, environment, run

import tileplan

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def test_the_docs_show_real_output(hub):
    """A line of "..." stands for any lines."""
    pages = "".join(path.read_text() for path in PAGES).replace("\\\n", "")
    examples = re.findall(r"^\$ tileplan (.*)\n((?:(?!\$ |```).*\n)*)", pages, re.MULTILINE)
    assert len(examples) >= 3
    for line, shown in examples:
        result = run("tileplan", *shlex.split(line))
        pieces = re.split(r"^\.\.\.\n", shown.rstrip() + "\n", flags=re.MULTILINE)
        printed = result.stdout + result.stderr
        assert re.fullmatch(r"(?:.*\n)*".join(map(re.escape, pieces)) + r"\n*", printed), line


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    linked = re.findall(
        r"^\| \[.*?\]\((docs/.*?)\)", (ROOT / "README.md").read_text(), re.MULTILINE
    )
    assert sorted(ROOT / name for name in linked) == sorted(ROOT.glob("docs/*.md"))


def test_there_is_one_version():
    version = tileplan.__version__
    chart = yaml.safe_load((ROOT / "deploy/helm/tileplan/Chart.yaml").read_text())
    printed = [run(name, "--version").stdout.strip() for name in ("tileplan", "tileplan-server")]
    assert {chart["version"], chart["appVersion"], *printed} == {version}
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text()


def test_the_demo():
    variables = environment(PATH=f"{BIN}:{os.environ['PATH']}")
    text = subprocess.check_output(ROOT / "docs/demo.sh", env=variables, text=True, timeout=120)
    for tokens in [32, 4096]:
        for weight in ["1280x8192", "8192x1024", "7168x8192", "8192x3584"]:
            assert re.search(rf"^{tokens}x{weight} +\d+x\d+x\d+ .* \d+\.\d$", text, re.MULTILINE)
    assert text.index("price/hour") < text.index("vllm serve ") < text.index("legal layouts")
    assert "All 8 workers got the same plan." in text
    assert text.index("legal layouts") < text.index("is illegal") < text.index("legal and fits")
    assert "padded to 50432x8192" in text
    assert text.endswith("SERVING\nThe server stopped cleanly.\n")
