"""Times Triton configs on this machine's GPU. Run it as `python -m tileplan.tune`.

Only planning.py uses the rest of tileplan, so the other modules also run from a bundle, on a
machine that has nothing but torch and Triton. Only the worker process launches kernels.
"""
