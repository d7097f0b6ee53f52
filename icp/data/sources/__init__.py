"""One module for each data set. `base.datasets` lists them."""
