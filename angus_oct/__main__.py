"""`python -m angus_oct`, which is also how `torchrun -m` starts the command."""

import sys

from angus_oct.cli import main

if __name__ == "__main__":
    sys.exit(main())
