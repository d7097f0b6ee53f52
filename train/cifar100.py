"""Train ICP and the baseline on CIFAR-100. The same as `icp train cifar100`; see --help."""

import sys

from icp.cli import main

if __name__ == "__main__":
    main(["train", "cifar100", *sys.argv[1:]])
