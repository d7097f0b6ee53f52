"""Eq. 3 of Hu et al. (2019): tensors in, losses out. `parts` and `methods` are plain data and need no torch."""
