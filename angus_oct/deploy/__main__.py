"""python -m angus_oct.deploy -i STUDY -o OUT [-m MODEL]"""

import sys

from angus_oct.startup import load_libraries

if __name__ == "__main__":
    load_libraries()
    from angus_oct.deploy.app import main

    sys.exit(main(sys.argv))
