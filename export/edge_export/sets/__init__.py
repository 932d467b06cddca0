"""Labelled pictures, read as labelling tools save them."""

from edge_export.sets.examples import Example, LabelledSet
from edge_export.sets.reading import read_set

__all__ = ["Example", "LabelledSet", "read_set"]
