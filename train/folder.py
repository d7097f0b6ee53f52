"""Train on your own folder of images. The same as `icp train folder`; see --help."""

import sys

from icp.cli import main

if __name__ == "__main__":
    main(["train", "folder", *sys.argv[1:]])
