"""Stands in for pip. The sandbox's packages are fixed, so it only answers for those."""

__version__ = "25.0"
