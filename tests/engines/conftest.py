import sys
from pathlib import Path

# The subprocesses import this folder's modules by their plain names, and so do the tests.
sys.path.insert(0, str(Path(__file__).parent))
