import re

from harness import ROOT


def test_the_examples_run(client):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    assert len(examples) >= 2
    for example in examples:
        exec(example, {})
