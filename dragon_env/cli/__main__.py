"""`python -m dragon_env.cli`, for where the console script is not on the path."""

import sys

from dragon_env.cli import main

sys.exit(main())
