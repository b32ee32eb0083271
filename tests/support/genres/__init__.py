"""Animations of many genres, built as amateurs build them and with no regard for the director."""

from . import characters, outdoors, physics, showpieces  # noqa: F401  (each fills the registry)
from .registry import GENRES

__all__ = ["GENRES"]
