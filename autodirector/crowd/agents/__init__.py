"""Rule-based agents: brains choose where to go, and steering finds tracks that a body can walk.

A point or a direction on the ground is the complex number x + iy throughout.
"""

from .simulation import simulate

__all__ = ["simulate"]
