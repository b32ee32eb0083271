"""Characters and clips from files and from the scene, and clips baked back onto rigs."""

from .baking import bake_clip
from .wardrobe import Wardrobe

__all__ = ["Wardrobe", "bake_clip"]
