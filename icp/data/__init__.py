"""Data sets as uint8 images with labels, factors or attributes, decoded once and memory-mapped."""

from .dataset import Dataset
from .overviews import overview as overview
from .registry import load
from .registry import load_as as load_as
from .registry import recognise as recognise

__all__ = ["Dataset", "load"]
