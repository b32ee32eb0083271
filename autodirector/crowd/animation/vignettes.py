"""Vignettes: clips that were performed together, kept aligned in time and space, and placed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...animation.clip_editing import slice_clip
from ...animation.kinematics import world_pose
from ...animation.motion_graph.library import ClipLibrary, Playback
from ...core.progress import Work
from ...maths import quaternions
from ...maths.arrays import Array, flat, length, runs, wrap_angle
from ...maths.filters import smooth, smoothstep
from ...maths.random_streams import random_stream
from ...maths.raster import to_complex
from ...model.brain import Brain
from ...model.clips import Clip, Skeleton
from ...model.recipe import AgentGroup
from ...model.site import Site
from ...model.tracks import BodySpec, Tracks
from ..sim.moving_obstacles import MovingObstacles
from ..sim.track_smoothing import project_on_ground
from ..spawn.groups import random_factors, spawn_groups
from .loops import LoopPlayback

BLEND_S, MIN_LOOP_S = 0.4, 1.5
REST_S = 4.0  # of the idle, before and after a take that plays once
CLASP_M, NEAR_M, HELD_S = 0.13, 0.4, 0.5  # between two wrists
MARGIN_HEIGHTS = 0.3  # kept free round each part
PERSON_HEIGHT_M, MAX_HAND_HEIGHT_M = 1.75, 1.25  # the lengths here are for a person this tall


def prepare_vignette(
    casts: Sequence[tuple[Skeleton, Sequence[Clip], Clip | None]], loop: bool
) -> list[list[Clip]]:
    """For each skeleton with its takes and its idle: a clip for each part, about the origin.

    The first skeleton sets the paths and the loop for all, so that any of them can meet any other.
    Without `loop`, each clip is an idle, the take, and the idle again, unless the takes loop.
    """
    first, takes, _ = casts[0]
    count = min(len(take) for _, own, _ in casts for take in own)
    takes = _align_hands(first, [slice_clip(take, slice(count)) for take in takes])
    whole = all(take.loops and len(take) == count for take in casts[0][1])
    whole &= all(length(take.root[-1] - take.root[0]) < 0.01 for take in takes)
    span = None if whole or not loop else _best_loop(first, takes)
    roots = np.array([take.root for take in takes])
    nearest = length(roots - roots.mean(axis=0)).sum(axis=0)
    shown = range(*span) if span else range(count)
    middle = flat(roots[:, shown.start + nearest[shown].argmin()].mean(axis=0))
    found = []
    for skeleton, own, idle in casts:
        size, parts = skeleton.height / first.height, []
        for take, lead in zip(own, takes, strict=True):
            root = (lead.root - middle) * size
            part = replace(slice_clip(take, slice(count)), root=root, yaw=lead.yaw, loops=whole)
            if not whole:
                part = _looped(part, *span) if span else _with_idle(part, idle)
            parts.append(part)
        found.append(parts)
    return found


def _align_hands(skeleton: Skeleton, takes: list[Clip]) -> list[Clip]:
    """Shift the second of two parts so that held hands meet, whatever the arms' length."""
    hands = [bone for role, bone in skeleton.roles.items() if role.startswith("hand")]
    if len(takes) != 2 or not hands:
        return takes
    ours, theirs = (world_pose(skeleton, take)[0][:, hands] for take in takes)
    offsets = (ours[:, :, None] - theirs[:, None]).reshape(len(ours), -1, 3)
    size = skeleton.height / PERSON_HEIGHT_M
    raised = ours[..., 2] > MAX_HAND_HEIGHT_M * size  # a boxer's guard
    offsets[raised.repeat(len(hands), axis=1)] = np.inf
    near = length(offsets) < NEAR_M * size
    held = [(run, pair) for pair, column in enumerate(near.T) for run in runs(column)]
    run, pair = max(held, key=lambda each: len(each[0]), default=(range(0), 0))
    if len(run) < HELD_S * takes[0].fps:
        return takes
    gap = flat(np.median(offsets[run, pair], axis=0))
    between = flat(takes[0].root - takes[1].root)[run].mean(axis=0)
    shift = gap - CLASP_M * size * between / max(float(length(between)), 1e-6)
    return [takes[0], replace(takes[1], root=takes[1].root + shift)]


def _best_loop(skeleton: Skeleton, takes: Sequence[Clip]) -> tuple[int, int]:
    """The start and end frames whose poses match best, favouring much motion between them."""
    fps, count = takes[0].fps, len(takes[0])
    blend = min(round(BLEND_S * fps), count // 3)
    points = np.hstack([world_pose(skeleton, take)[0].reshape(count, -1) for take in takes])
    squares = (points**2).sum(axis=1)
    gaps = np.maximum(squares[:, None] + squares - 2 * points @ points.T, 0)
    # Over the whole blend, which leads up to both.
    gaps = sum(np.roll(gaps, (lag, lag), axis=(0, 1)) for lag in range(blend + 1))
    action = np.r_[0, np.cumsum(length(np.diff(points, axis=0)))]
    start, end = np.indices((count, count))
    allowed = (start >= blend) & (end - start >= min(MIN_LOOP_S * fps, count - 1 - blend))
    costs = (gaps + 0.1 * blend) / np.sqrt(np.abs(action[end] - action[start]) + 1e-6)
    best = int(np.where(allowed, costs, np.inf).argmin())
    return best // count, best % count


def _blend(old: Clip, new: Clip, shares: Array) -> Clip:
    """Blend two clips of equal length by `shares` [frame]."""
    column, late = shares[:, None], shares > 0.5
    return replace(
        old,
        root=old.root + (new.root - old.root) * column,
        yaw=old.yaw + np.unwrap(wrap_angle(new.yaw - old.yaw)[::-1])[::-1] * shares,
        hips=old.hips + (new.hips - old.hips) * column,
        rotations=quaternions.slerp(old.rotations, new.rotations, column),
        contacts=np.where(late[:, None], new.contacts, old.contacts),
        labels=np.where(late, new.labels, old.labels),
    )


def _clamped_slice(clip: Clip, rows: Array) -> Clip:
    return slice_clip(clip, rows.clip(0, len(clip) - 1))


def _looped(take: Clip, start: int, end: int) -> Clip:
    rows, blend = np.arange(start, end + 1), max(min(round(BLEND_S * take.fps), start), 1)
    lead_in = _clamped_slice(take, rows - (end - start))
    shares = smoothstep(1 + (rows - end) / blend)
    return replace(_blend(_clamped_slice(take, rows), lead_in, shares), loops=True)


def _with_idle(take: Clip, idle: Clip | None) -> Clip:
    rest, blend = round(REST_S * take.fps), BLEND_S * take.fps
    rows = np.arange(-rest, len(take) + rest)
    padded = _clamped_slice(take, rows)
    outside = smoothstep(np.maximum(-rows, rows - len(take) + 1) / blend + 0.5)
    eased = smooth(padded.root, blend / 3)
    root = padded.root + (eased - padded.root) * smoothstep(4 * outside)[:, None]
    padded = replace(padded, root=root)
    if idle is None:
        return padded
    standing = _clamped_slice(idle, np.arange(len(rows)) % max(len(idle) - 1, 1))
    return _blend(padded, replace(standing, root=padded.root, yaw=padded.yaw), outside)


def _frames_played(site: Site, group: AgentGroup, part: Clip, phases: Array, lag: int) -> Array:
    """[frame, agent]: the clip's frame, not wrapped. A one-off begins at the group's `start`."""
    start = site.row(group.start) if group.start else 0
    clock = np.arange(len(site.frames))[:, None] - start - lag
    if part.loops:
        return np.asarray(clock + (phases * (len(part) - 1)).astype(int))
    rest = round(REST_S * part.fps)
    # Far from the take, the idle at either end plays forward and back.
    swing = rest - round(BLEND_S * part.fps)
    rows, last = clock + rest + 0 * phases.astype(int), len(part) - 1
    early, late = (np.abs((x + swing) % (2 * swing) - swing) for x in (rows, rows - last))
    return np.where(rows < 0, early, np.where(rows > last, last - late, rows))


def place_vignettes(
    site: Site,
    group: AgentGroup,
    brain: Brain,
    library: ClipLibrary,
    specs: Sequence[BodySpec],
    others: Sequence[Tracks],
    warnings: list[str],
) -> Work[Tracks]:
    """Tracks for vignettes on their marks or by the layout. Agents take the parts in turn.

    `library` holds the first character's clip for each part.
    """
    parts, random = library.clips, random_stream(group.seed, group.name, "vignettes")
    if group.marks:
        points = np.array([site.places[name].centres[0] for name in group.marks])
        centres, z = to_complex(points), points[:, 2]
        turns = np.array([site.places[name].front * 1j for name in group.marks])
        phases = random.random(len(z)) * parts[0].loops
    else:
        reach = max(np.abs(to_complex(part.root)).max() for part in parts)
        reach += MARGIN_HEIGHTS * specs[0].height
        spacing = max(group.spacing, 2 * reach)
        sites = replace(group, count=group.count // len(parts), spacing=spacing)
        taken = MovingObstacles(site, others).swept()
        spawning = spawn_groups(site, [sites], {group.name: brain}, {group.name: specs}, taken)
        (found,) = yield from spawning
        centres, z, phases = found.discs.places, found.discs.z, found.phases
        turns = np.exp(2j * np.pi * random.random(len(z)))
        turns = np.where(found.layout.facing != 0, found.layout.facing * 1j, turns)
        if len(z) * len(parts) < group.count:
            warnings.append(
                f"Group '{group.name}': placed {len(z) * len(parts)} of {group.count}. "
                f"Each vignette takes {len(parts)}, and a circle {2 * reach:.1f} m across."
            )
    count, frames = len(z) * len(parts), len(site.frames)
    sizes = random_factors(random, len(z), group.size_variation)
    flat, headings = np.empty((frames, count), np.complex64), np.empty((frames, count), np.float32)
    for number, part in enumerate(parts):
        played = _frames_played(site, group, part, phases, 0)
        laps, rows = np.divmod(played, len(part) - part.loops)
        flat[:, number :: len(parts)] = centres + to_complex(part.root)[rows] * turns * sizes
        yaw = part.yaw[rows] + laps * (part.yaw[-1] - part.yaw[0])
        headings[:, number :: len(parts)] = yaw + np.angle(turns) - np.pi / 2
    rough = np.tile(z.repeat(len(parts)).astype(np.float32), (frames, 1))
    # Dealt in turn, so that those who meet differ; and as tall as each other, so that they touch.
    first_dealt = random.integers(len(specs), size=len(z)).repeat(len(parts))
    characters = (np.arange(count) + first_dealt) % len(specs)
    to_same_height = np.array([specs[0].height / spec.height for spec in specs])
    scales = sizes.repeat(len(parts)) * to_same_height[characters]
    traits = (characters, scales, random.random(count, np.float32), phases.repeat(len(parts)))
    places = project_on_ground(flat, rough, site.floor(group))
    return Tracks(group.name, places, headings, np.zeros((frames, count), np.uint8), *traits)


def vignette_loops(
    site: Site, group: AgentGroup, library: ClipLibrary, tracks: Tracks, agents: Array, lag: int
) -> LoopPlayback:
    part, every = library.clips[0], np.arange(len(library), dtype=float)
    played = _frames_played(site, group, part, tracks.phases[agents], lag)
    firsts = library.firsts[tracks.numbers[agents] % len(library.clips)]
    rows = firsts + played % (len(part) - part.loops)
    return LoopPlayback(Playback(every, every, 0 * every), rows)
