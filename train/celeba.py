"""Train ICP and β-VAE on CelebA. The same as `icp train celeba`; see --help."""

import sys

from icp.cli import main

if __name__ == "__main__":
    main(["train", "celeba", *sys.argv[1:]])
