"""`python -m tileplan.check FOLDER`: whether an export beats the default on this GPU."""

import argparse
from collections.abc import Sequence

from tileplan.tune import cli

_TIME_LIMIT_S = 570  # It leaves the last config time to finish within ten minutes.


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m tileplan.check",
        description="Times an export against its engine's default on this GPU, in about ten "
        "minutes at most. It exits with 1 if an exported config fails, or a file is slower on "
        "the whole.",
        epilog="Flags of `python -m tileplan.tune` may follow, such as --time-limit-s or --output.",
        allow_abbrev=False,
    )
    parser.add_argument("folder", help="what `tileplan export` wrote")
    parser.add_argument("flags", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    args = parser.parse_args(argv)
    flags = [f"--export={args.folder}", f"--time-limit-s={_TIME_LIMIT_S}", *args.flags]
    cli.main(flags, refuses_harm=True)


if __name__ == "__main__":
    main()
