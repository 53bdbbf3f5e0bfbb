import sys

from tileplan.describe.cli import main

if __name__ == "__main__":
    sys.exit(main())
