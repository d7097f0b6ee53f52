"""Data sets as uint8 images with labels, factors or attributes, decoded once and memory-mapped."""

from .dataset import Dataset
from .sources import load
from .sources import load_as as load_as
from .sources import recognise as recognise

__all__ = ["Dataset", "load"]
