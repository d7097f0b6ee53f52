"""Train ICP and β-VAE on 3D Faces. The same as `icp train faces3d`; see --help."""

import sys

from icp.cli import main

if __name__ == "__main__":
    main(["train", "faces3d", *sys.argv[1:]])
