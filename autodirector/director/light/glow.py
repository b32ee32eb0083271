"""The set's glowing surfaces as lamps."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array
from ...maths.triangles import square_poses
from ...model.lighting import Lamp
from ...spatial.surfaces import SurfaceTable


def glowing_patches(surfaces: SurfaceTable, left_out: Array) -> list[Lamp]:
    """A square that shines from both sides, for each of a sample of the surfaces that glow.

    `left_out` is [placed mesh].
    """
    found = surfaces.emitters(left_out=left_out)
    poses = square_poses(found.positions, found.normals, found.areas)
    strengths, cone = found.radiance * found.areas[:, None] / np.pi, np.array([[np.pi / 2, 0]])
    return [
        Lamp("", "glow", pose[None], strength[None], cone)
        for pose, strength in zip(poses, strengths, strict=True)
    ]
