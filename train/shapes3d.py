"""Train ICP and β-VAE on 3D Shapes. The same as `icp train shapes3d`; see --help."""

import sys

from icp.cli import main

if __name__ == "__main__":
    main(["train", "shapes3d", *sys.argv[1:]])
