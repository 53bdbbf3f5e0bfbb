"""`python -m tileplan.tune`, with the fakes in its worker, which imports this as __mp_main__."""

import fake_gpu

from tileplan.tune.cli import main

if __name__ == "__main__":
    main()
else:
    fake_gpu.install()
