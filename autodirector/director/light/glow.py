"""The set's glowing surfaces as lamps."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import cross, unit
from ...model.lighting import Lamp
from ...spatial.surfaces import SurfaceTable


def glowing_patches(surfaces: SurfaceTable) -> list[Lamp]:
    """A square that shines from both sides, for each of a sample of the surfaces that glow."""
    found = surfaces.emitters()
    normals, halves = found.normals, np.sqrt(found.areas)[:, None] / 2
    across = unit(cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)])) * halves
    poses = np.stack([across, cross(normals, across), normals, found.positions], axis=-1)
    strengths, cone = found.radiance * found.areas[:, None] / np.pi, np.array([[np.pi / 2, 0]])
    return [
        Lamp("", "glow", pose[None], strength[None], cone)
        for pose, strength in zip(poses, strengths, strict=True)
    ]
