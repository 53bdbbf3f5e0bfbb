"""Asks real vLLM or SGLang what becomes of a launch command, on a faked node with no GPU.

The engine parses the flags, builds the model, chooses kernels and sizes its cache, and is stopped
before its first forward pass. tests/data/starts/README.md has the fields of an answer and the
method. Importing this package imports neither PyTorch nor an engine.
"""

from tileplan.describe.faked.boards import DEVICES

from .batch import ask
from .case import Case

__all__ = ["DEVICES", "Case", "ask"]
