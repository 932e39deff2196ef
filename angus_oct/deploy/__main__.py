"""python -m angus_oct.deploy -i STUDY -o OUT [-m MODEL]"""

import sys

from angus_oct.deploy.app import main

if __name__ == "__main__":
    sys.exit(main(sys.argv))
