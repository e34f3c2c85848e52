"""Train a masked PPO agent. `python train.py --help` lists the options."""

import sys

from dragon_agents.cli import main

if __name__ == "__main__":
    sys.exit(main())
