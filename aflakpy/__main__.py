import sys

from aflakpy.cli import main

sys.exit(main())
