"""What holds of every edit, on samples of boxes that wander at random, with no Blender scene."""

from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import numpy as np
import sets
from hypothesis import given
from hypothesis import strategies as st
from properties import seeded

from autodirector.blender.read.ray_caster import BVHRayCaster
from autodirector.core.progress import finish
from autodirector.director.actors.scene_builder import build_scene_model
from autodirector.director.live.driver import direct_live
from autodirector.director.live.incremental_scene import SceneMonitor
from autodirector.director.offline import direct_offline
from autodirector.formats.presets import reader
from autodirector.formats.presets.library import built_in
from autodirector.formats.report import parse_film_record, write_film_record
from autodirector.maths.filters import smooth
from autodirector.model.geometry import TriangleMesh
from autodirector.model.scene_sample import SampledObject, SceneSample
from autodirector.model.settings import resolve_settings
from autodirector.model.shots import KeptCamera

CUBE = TriangleMesh(
    np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)]),
    np.array([corners for a, b, c, d in sets.BOX_FACES for corners in ((a, b, c), (a, c, d))]),
)
STYLES = {name: reader.load_preset(name) for name in built_in()}


def box(name, places, size):
    poses = np.tile(np.eye(4)[:3], (len(places), 1, 1))
    poses[..., 3] = places
    return SampledObject(name, -1, poses.astype(np.float32), [(CUBE, np.diag((*size, 1.0)))])


@st.composite
def samples(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    fps = draw(st.sampled_from([Fraction(12), Fraction(24000, 1001), Fraction(30)]))
    count = max(2, round(draw(st.sampled_from([5, 8, 3, 0.5, 0])) * fps)) + int(random.integers(3))
    items = [box("Floor", [(0, 0, -0.5)], (90, 90, 1))]
    for number in range(draw(st.integers(0, 4))):
        items.append(
            box(f"Wall {number}", [(*random.uniform(-9, 9, 2), 1)], random.uniform(1, 4, 3))
        )
    for number in range(draw(st.integers(1, 3))):
        size = random.uniform(0.4, 1.9, 3)
        steps = smooth(random.normal(size=(count, 3)), 6) * (0.4, 0.4, 0) + (0.02, 0, 0)
        places = np.cumsum(steps, axis=0) + np.r_[random.uniform(-6, 6, 2), size[2] / 2]
        items.append(box(f"Actor {number}", places, size))
    first, aspect = (
        draw(st.sampled_from([1, 0, 1001])),
        draw(st.sampled_from([16 / 9, 9 / 16, 2.39])),
    )
    return SceneSample(range(first, first + count), fps, aspect, 1.0, items, ())


choices = st.fixed_dictionaries(
    {
        "seed": st.integers(0, 99),
        "pace": st.floats(0, 1),
        "movement": st.floats(0, 1),
        "min_shot_s": st.sampled_from([1, 0.5, 2]),
        "max_shot_s": st.sampled_from([4, 10]),
        "live": st.sampled_from([False, False, True]),
    }
)


def film_of(sample, style, settings, kept=()):
    world = finish(build_scene_model(sample, settings, BVHRayCaster))
    if settings.live:
        return finish(
            direct_live(SceneMonitor(sample, world, settings, BVHRayCaster), style, settings, kept)
        )
    return finish(direct_offline(world, style, settings, kept))


def assert_sound(film, sample, settings):
    assert (film.shots[0].start, film.shots[-1].end) == (sample.frames[0], sample.frames[-1])
    assert all(one.end + 1 == other.start for one, other in pairwise(film.shots))
    for shot in film.shots:
        assert shot.start <= shot.end and set(shot.subjects) <= set(film.actors)
        if not shot.kept:
            frames, path = np.arange(shot.start, shot.end + 1), shot.path
            for keys in (path.location, path.aim, path.focus):
                assert np.isfinite(keys.at(frames)).all()
                assert keys.frames[0] <= shot.start and shot.end <= keys.frames[-1]
            assert path.lens_mm in settings.lenses_mm and path.focus.at(frames).min() > 0
    assert parse_film_record(write_film_record(film, {}), "Scene")[0] == film


@seeded(6)
@given(samples(), st.sampled_from([*STYLES]), choices)
def test_shots_tile_the_range_keep_their_lengths_and_come_again_from_a_seed(sample, preset, chosen):
    style = STYLES[preset]
    settings = resolve_settings((preset, style.settings), ("Test", chosen))
    film = film_of(sample, style, settings)
    assert_sound(film, sample, settings)
    seconds = np.array([shot.end + 1 - shot.start for shot in film.shots]) / float(sample.fps)
    slack = 1 / float(sample.fps)
    assert seconds.min() >= min(settings.min_shot_s, seconds.sum()) - slack
    assert seconds.max() <= settings.max_shot_s + slack
    again = film_of(sample, style, settings)
    assert again == film
    for one, other in zip(film.shots, again.shots, strict=True):
        assert np.array_equal(one.path.location.values, other.path.location.values)


@seeded(5)
@given(samples(), choices, st.lists(st.floats(0, 1), min_size=2, max_size=4))
def test_locked_shots_keep_their_frames(sample, chosen, shares):
    settings, frames = resolve_settings(("Test", chosen)), sample.frames
    ends = sorted(round(share * len(frames)) for share in shares)
    spans = [frames[a:b] for a, b in zip(ends[::2], ends[1::2], strict=False) if a < b]
    pose = np.array([(1, 0, 0, 0), (0, 0, -1, -25), (0, 1, 0, 2.0)])
    blank = KeptCamera("", frames, pose, np.array((0.5, 0.3)), 35, "Locked")
    kept = [
        replace(
            blank,
            name=f"Mine {number}",
            frames=span,
            poses=np.tile(pose, (len(span), 1, 1)),
            half_views=np.tile(blank.half_views, (len(span), 1)),
        )
        for number, span in enumerate(spans)
    ]
    film = film_of(sample, STYLES["default"], settings, kept)
    assert_sound(film, sample, settings)
    found = [(shot.camera, range(shot.start, shot.end + 1)) for shot in film.shots if shot.kept]
    assert found == [(camera.name, camera.frames) for camera in kept]
