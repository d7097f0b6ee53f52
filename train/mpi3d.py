"""Train ICP and β-VAE on MPI3D. The same as `icp train mpi3d`; see --help."""

import sys

from icp.cli import main

if __name__ == "__main__":
    main(["train", "mpi3d", *sys.argv[1:]])
