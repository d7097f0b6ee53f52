"""The one list of data sets. It imports nothing, so that `icp --help` can name them without waiting for torch."""

from typing import NamedTuple


class Listing(NamedTuple):
    """`source` is the MODULE:NAME of its `Source` in `icp.data.sources`. `recipe` names the presets that train it."""

    source: str
    recipe: str


DATASETS = {
    "celeba": Listing("celeba:CELEBA", "faces"),
    "dsprites": Listing("dsprites:DSPRITES", "sprites"),
    "faces3d": Listing("faces3d:FACES_3D", "rendered-faces"),
    "shapes3d": Listing("grids:SHAPES_3D", "scenes"),
    "mpi3d": Listing("grids:MPI_3D", "scenes"),
    "cifar10": Listing("cifar:CIFAR_10", "ten-classes"),
    "cifar100": Listing("cifar:CIFAR_100", "hundred-classes"),
    "folder": Listing("folder:FOLDER", "own-images"),
}
