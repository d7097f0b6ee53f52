"""Train ICP and the baseline on CIFAR-10. The same as `icp train cifar10`; see --help."""

import sys

from icp.cli import main

if __name__ == "__main__":
    main(["train", "cifar10", *sys.argv[1:]])
