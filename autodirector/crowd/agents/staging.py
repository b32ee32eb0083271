"""Places vignettes, on their marks or by the group's layout, and lays each part's track."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...maths.arrays import Array
from ...maths.raster import on_plane
from ...maths.streams import stream
from ...model.brain import Brain
from ...model.progress import Work
from ...model.recipe import Group
from ...model.site import Site
from ...model.tracks import Build, Tracks
from ...motion.library import Library, Playback
from ..caching import Reel
from ..vignettes import frames_played
from .mustering import muster
from .outsiders import Outsiders
from .tracing import on_ground
from .variety import about_one

ELBOW = 0.3  # body heights round each part


def stage_vignettes(
    site: Site,
    group: Group,
    brain: Brain,
    library: Library,
    builds: Sequence[Build],
    others: Sequence[Tracks],
    warnings: list[str],
) -> Work[Tracks]:
    """`library` holds the first character's clip for each part. Agents take the parts in turn."""
    parts, random = library.clips, stream(group.seed, group.name, "vignettes")
    if group.marks:
        points = np.array([site.places[name].centres[0] for name in group.marks])
        centres, z = on_plane(points), points[:, 2]
        turns = np.array([site.places[name].front * 1j for name in group.marks])
        phases = random.random(len(z)) * parts[0].loops
    else:
        reach = max(np.abs(on_plane(part.root)).max() for part in parts) + ELBOW * builds[0].height
        sites = replace(
            group, count=group.count // len(parts), spacing=max(group.spacing, 2 * reach)
        )
        outsiders = Outsiders(site, others)
        (found,) = yield from muster(
            site, [sites], {group.name: brain}, {group.name: builds}, outsiders.swept()
        )
        centres, z, phases = found.discs.places, found.discs.z, found.phases
        turns = np.exp(2j * np.pi * random.random(len(z)))
        turns = np.where(found.layout.facing != 0, found.layout.facing * 1j, turns)
        if len(z) * len(parts) < group.count:
            warnings.append(
                f"Group '{group.name}': placed {len(z) * len(parts)} of {group.count}. "
                f"Each vignette takes {len(parts)}, and a circle {2 * reach:.1f} m across."
            )
    count, frames = len(z) * len(parts), len(site.frames)
    sizes = about_one(random, len(z), group.size_variation)
    flat, headings = np.empty((frames, count), np.complex64), np.empty((frames, count), np.float32)
    for number, part in enumerate(parts):
        played = frames_played(part, phases, frames, _start(site, group))
        laps, rows = np.divmod(played, len(part) - part.loops)
        flat[:, number :: len(parts)] = centres + on_plane(part.root)[rows] * turns * sizes
        yaw = part.yaw[rows] + laps * (part.yaw[-1] - part.yaw[0])
        headings[:, number :: len(parts)] = yaw + np.angle(turns) - np.pi / 2
    rough = np.tile(z.repeat(len(parts)).astype(np.float32), (frames, 1))
    # Dealt in turn, so that those who meet differ; and as tall as each other, so that they touch.
    characters = (
        np.arange(count) + random.integers(len(builds), size=len(z)).repeat(len(parts))
    ) % len(builds)
    scales = (
        sizes.repeat(len(parts))
        * np.array([builds[0].height / b.height for b in builds])[characters]
    )
    traits = (characters, scales, random.random(count, np.float32), phases.repeat(len(parts)))
    places = on_ground(flat, rough, site.floor(group))
    return Tracks(group.name, places, headings, np.zeros((frames, count), np.uint8), *traits)


def _start(site: Site, group: Group) -> int:
    return site.row(group.start) if group.start else 0


def in_time(
    site: Site, group: Group, library: Library, tracks: Tracks, agents: Array, lag: int
) -> Reel:
    part, every = library.clips[0], np.arange(len(library), dtype=float)
    played = frames_played(part, tracks.phases[agents], len(site.frames), _start(site, group) + lag)
    rows = library.firsts[tracks.numbers[agents] % len(library.clips)] + played % (
        len(part) - part.loops
    )
    return Reel(Playback(every, every, 0 * every), rows)
