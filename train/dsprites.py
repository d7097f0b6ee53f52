"""Train ICP and β-VAE on dSprites. The same as `icp train dsprites`; see --help."""

import sys

from icp.cli import main

if __name__ == "__main__":
    main(["train", "dsprites", *sys.argv[1:]])
