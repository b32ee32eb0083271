"""Cues on a frame, in a zone and on an event."""

from dataclasses import replace

import numpy as np
import pytest
import sets
from crowds import shown_bodies
from stands import populate, raked_stand, recipe
from yards import FPS, assert_walkable, box, flat, group, sheet, walk, yard

from autodirector import api
from autodirector.blender.crowd.store import crowd_objects
from autodirector.model.recipe import GroupCue
from autodirector.model.site import SitePlace
from autodirector.model.tracks import ACTIONS

FIELD = {"Ground": sheet((-24, 24), (-24, 24)), "Area": sheet((-9, 9), (-9, 9))}
CHEER = ACTIONS.index("cheer")


def spot(x, y):
    return SitePlace(np.array([(x, y, 0.0)]))


def test_people_stop_look_round_and_run_the_nearest_first():
    site = yard(13, **FIELD, Crash=spot(0, 0))
    cues = (GroupCue("scatter", 49, at="Crash"),)
    (tracks,), _ = walk(site, group("stand", 50, cues=cues))
    places = flat(tracks)
    speeds = abs(np.diff(places, axis=0)) * FPS
    assert not speeds[:48].any() and (speeds.max(axis=0) > 2).mean() > 0.9
    off = (speeds > 0.5).argmax(axis=0)
    assert np.corrcoef(abs(places[0]), off)[0, 1] > 0.5
    facing = -(np.exp(1j * tracks.headings) * places.conj()).real / abs(places)
    assert np.mean([facing[48:frame, n].max() > 0.7 for n, frame in enumerate(off)]) > 0.8
    assert np.median(abs(places[-1])) > 15
    assert_walkable(tracks, acceleration=4)


def test_the_crowd_cheers_when_the_ball_crosses_the_line_between_two_frames():
    ball = SitePlace(np.c_[np.arange(8 * FPS) - 40.5, np.full(8 * FPS, 20), np.ones(8 * FPS)])
    site = yard(8, **FIELD, Ball=ball, Net=box((9.8, 10.2), (18, 22)), Far=box((0, 1), (-22, -20)))
    cues = (
        GroupCue("cheer", zone="Net", by="Ball", seconds=2),
        GroupCue("wave", zone="Far", by="Ball"),
    )
    (tracks,), said = walk(site, group("stand", 30, cues=cues))
    cheering = (tracks.actions == CHEER).mean(axis=1)
    assert not cheering[:51].any() and cheering[66:96].min() == 1 and not cheering[115:].any()
    assert "cue 2 never comes" in said[0]


def test_each_passer_by_looks_as_it_enters_the_zone_and_then_goes_on():
    places = {"Area": sheet((-9, -5), (-3, 3)), "Goal": sheet((5, 9), (-3, 3))}
    site = yard(20, **FIELD | places, Pitch=sheet((-1, 1), (-9, 9)), Busker=spot(0, 20))
    cues = (GroupCue("look", zone="Pitch", at="Busker", seconds=3),)
    (tracks,), _ = walk(site, group("cross", 6, goal="Goal", cues=cues))
    looking = (np.sin(tracks.headings) > 0.9) & (abs(tracks.places[..., 0]) < 2)
    assert looking.sum(axis=0).min() > FPS and tracks.places[-1, :, 0].min() > 4


def test_they_are_there_by_the_frame_and_not_long_before():
    site = yard(22, **FIELD | {"Area": sheet((-9, 0), (-5, 5))}, Gate=sheet((8, 14), (-4, 4)))
    idlers = group("stand", 12, cues=(GroupCue("arrive", 480, at="Gate"),))
    (tracks,), said = walk(site, idlers)
    assert not said and tracks.places[479, :, 0].min() > 7.5 > tracks.places[300, :, 0].max()
    _, said = walk(site, replace(idlers, cues=(GroupCue("arrive", 30, at="Gate"),)))
    assert "only 0 of 12" in said[0]


def test_a_wave_lifts_the_seated_in_turn():
    scene = sets.fresh(4)
    raked_stand()
    cues = [{"do": "stadium_wave", "frame": 12, "spread": 6}]
    keys = {"ground": "Stand", "seats": "Chairs", "clips": ["idle", "seated", "cheer"]}
    tracks = populate(scene, cues=cues, **keys)
    rises = (tracks.actions == CHEER).argmax(axis=0)
    assert rises.min() >= 11 and abs(np.corrcoef(tracks.places[0, :, 0], rises)[0, 1]) > 0.97
    heights = np.array(
        [
            [np.ptp(b[:, 2]) for b in shown_bodies(scene, f, crowd_objects(scene))]
            for f in range(1, 97, 2)
        ]
    )
    assert heights[0].max() < 1.55 and heights.max(axis=0).min() > 1.75
    assert abs(np.diff(heights, axis=0)).max() < 0.35  # nobody pops up


def test_people_scatter_from_an_event_that_the_director_reads():
    scene = sets.fresh(8)
    sets.thrown("Crate", (0, 0, 9), (1, 0, 4))
    (landing,) = [
        e for e in api.analyse(scene).events if (e.kind, e.source) == ("land", "observed")
    ][:1]
    cues = [{"do": "scatter", "event": "land", "radius": 30}, {"do": "look", "event": "kik"}]
    made = api.populate(scene, recipe({"count": 8, "layout": "ring", "spacing": 5, "cues": cues}))
    gaps = abs(flat(made.groups[0]))
    assert (gaps[: landing.frame] == gaps[0]).all() and (gaps[-1] - gaps[0]).mean() > 0.5
    assert any("no 'kik' is seen" in warning and "land" in warning for warning in made.warnings)


@pytest.mark.parametrize(
    ("cue", "cause"),
    [
        ({"do": "cheer"}, "needs a 'frame'"),
        ({"do": "cheers", "frame": 1}, "Did you mean 'cheer'"),
        ({"do": "arrive", "frame": 9}, "'at' is missing"),
        ({"do": "look", "frame": 9}, "needs an 'at'"),
        ({"do": "wave", "zone": "Flor"}, "Did you mean 'Floor'"),
    ],
)
def test_a_bad_cue_is_refused(cue, cause):
    with pytest.raises(api.UserError, match=cause):
        populate(sets.fresh(0.1), cues=[cue])
