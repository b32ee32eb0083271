"""Each brain, placement and variety, on small sites."""

from dataclasses import replace

import numpy as np
import pytest
from yards import FPS, PERSON, assert_walkable, box, flat, group, nearest_gaps, sheet, walk, yard

from autodirector.core.errors import UserError
from autodirector.maths.arrays import wrap_angle
from autodirector.maths.raster import to_complex
from autodirector.model.site import ActorCylinder, SitePlace
from autodirector.model.tracks import ACTIONS

GROUND = sheet((-20, 20), (-12, 12))
WEST, EAST = sheet((-14, -6), (-5, 5)), sheet((6, 14), (-5, 5))
MIDDLE = sheet((-5, 5), (-5, 5))


def point(x, y):
    return SitePlace(np.array([[x, y, 0.0]]))


def travelling(start, end, seconds, radius=0.32):
    bases = np.linspace((*start, 0), (*end, 0), seconds * FPS)
    return ActorCylinder("Hero", bases, radius, 1.8, np.ones(len(bases), bool))


def speeds(tracks):
    return abs(np.diff(flat(tracks), axis=0)) * FPS


def test_crossers_start_in_stride_spread_into_the_goal_and_stay():
    site = yard(30, Ground=GROUND, Area=WEST, Goal=EAST)
    (tracks,), warnings = walk(site, group("cross", 30, goal="Goal"))
    assert not warnings
    assert tracks.places.dtype == tracks.headings.dtype == np.float32
    assert np.median(speeds(tracks)[0]) > 1.1
    assert (tracks.places[-3 * FPS :] == tracks.places[-1]).all()
    assert (tracks.headings[-3 * FPS :] == tracks.headings[-1]).all()
    ends = flat(tracks)[-1]
    assert ends.real.min() > 5.5
    assert np.ptp(ends.real) > 5
    assert nearest_gaps(tracks)[-1].min() > 0.5
    assert np.degrees(wrap_angle(tracks.headings[-1])).std() > 25
    assert_walkable(tracks)


def test_a_goal_may_be_an_empty_or_a_solid():
    statue = box((9, 11), (-1, 1))
    for goal in (point(10, 2), statue):
        site = yard(28, [statue], Ground=GROUND, Area=WEST, Wall=goal)
        (tracks,), _ = walk(site, group("cross", 15, goal="Wall"))
        assert abs(flat(tracks)[-1] - 10).max() < 6.5
        assert not speeds(tracks)[-1].any()


def test_wanderers_keep_to_their_area_and_pause_at_different_times():
    site = yard(40, [box((-1, 1), (-1, 1))], Ground=GROUND, Area=sheet((-7, 7), (-7, 7)))
    (tracks,), _ = walk(site, group("wander", 25))
    assert abs(tracks.places[..., :2]).max() < 7.8
    assert abs(tracks.places[..., :2]).max(axis=2).min() > 1.15
    assert speeds(tracks).sum(axis=0).min() / FPS > 5
    standing = (speeds(tracks) == 0).mean(axis=1)[10 * FPS :]
    assert 0.08 < standing.mean() < 0.6
    assert standing.max() < 0.8
    assert nearest_gaps(tracks).min() > 0.35
    assert_walkable(tracks)


def test_followers_go_round_a_closed_curve_and_round_what_stands_on_it():
    turns = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    ring = SitePlace(np.zeros((1, 3)), line=np.c_[np.cos(turns), np.sin(turns), 0 * turns] * 6)
    site = yard(40, [box((5, 7), (-1, 1))], Ground=GROUND, Ring=replace(ring, closed=True))
    (tracks,), _ = walk(site, group("follow", 20, area="", path="Ring"))
    places = flat(tracks)
    assert np.percentile(abs(abs(places) - 6), 90) < 1.5
    assert np.diff(np.unwrap(np.angle(places), axis=0), axis=0).sum(axis=0).min() > 1.6 * np.pi
    assert_walkable(tracks)


def test_followers_find_an_open_curve_and_gather_at_its_end():
    line = np.array([(-4, 0, 0), (-4, 8, 0), (6, 8, 0), (6, -4, 0)], float)
    site = yard(
        50, Ground=GROUND, Area=sheet((-12, -8), (-4, 0)), Path=SitePlace(line[:1], line=line)
    )
    (tracks,), _ = walk(site, group("follow", 10, path="Path"))
    assert (tracks.places[..., 1].max(axis=0) > 6.5).all()
    assert abs(flat(tracks)[-1] - (6 - 4j)).max() < 4
    assert not speeds(tracks)[-1].any()


def test_standers_face_their_target_and_never_stir():
    site = yard(6, Ground=GROUND, Area=MIDDLE, Stage=point(0, 11))
    (tracks,), _ = walk(site, group("stand", 60, face="Stage"))
    assert (tracks.places == tracks.places[0]).all()
    assert (tracks.headings == tracks.headings[0]).all()
    assert abs(wrap_angle(tracks.headings[0] - np.angle(11j - flat(tracks)[0]))).max() < 0.3


@pytest.mark.parametrize(("radius", "metres"), [(0.32, 16), (1.1, 50)])
def test_standers_make_way_for_a_walker_and_a_car(radius, metres):
    hero = travelling((-metres / 2, 0), (metres / 2, 0), 12, radius)
    (tracks,), _ = walk(yard(12, movers=[hero], Ground=GROUND, Area=MIDDLE), group("stand", 60))
    assert abs(flat(tracks) - to_complex(hero.bases)[:, None]).min() > radius + 0.1
    assert nearest_gaps(tracks).min() > 0.33
    assert not speeds(tracks)[:, abs(tracks.places[0, :, 1]) > radius + 2.5].any()


def test_fans_cheer_wave_and_rest_but_not_in_step():
    (tracks,), _ = walk(yard(15, Ground=GROUND, Area=MIDDLE), group("cheer", 100))
    assert {ACTIONS[each] for each in np.unique(tracks.actions)} == {"cheer", "wave", "move"}
    assert (tracks.actions == ACTIONS.index("cheer")).mean(axis=1).min() > 0.5
    assert (tracks.actions[1:] != tracks.actions[:-1]).mean(axis=1).max() < 0.12


def test_the_frightened_run_out_by_the_door_and_turn_to_watch():
    room = [box((-6, 6), (5.8, 6)), box((-6, 6), (-6, -5.8)), box((-6, -5.8), (-6, 6))]
    room += [box((5.8, 6), (-6, -1)), box((5.8, 6), (1, 6))]
    site = yard(25, room, Ground=GROUND, Area=MIDDLE, Fire=point(-4, 0))
    (tracks,), _ = walk(site, group("flee", 20, threat="Fire"))
    ends = flat(tracks)[-1] + 4
    assert abs(ends).min() > 13
    assert np.median(speeds(tracks).max(axis=0)) > 2.5
    assert abs(wrap_angle(tracks.headings[-1] - np.angle(-ends))).max() < 1
    assert nearest_gaps(tracks).min() > 0.33
    assert_walkable(tracks, acceleration=3.6)


def test_a_users_brain_sets_the_time_the_pace_and_the_action(tmp_path):
    brain = tmp_path / "late.toml"
    brain.write_text("""
        kind = "brain"
        version = 1
        [rule.main]
        sequence = [{ timer = 3, do = { act = "wave" } }, { act = "go_to_goal", weight = 0.5 }]
    """)
    site = yard(10, Ground=GROUND, Area=WEST, Goal=EAST)
    (tracks,), _ = walk(site, group(brain, 8, goal="Goal"))
    assert (tracks.actions[: 2 * FPS] == ACTIONS.index("wave")).all()
    assert not speeds(tracks)[: 2 * FPS].any()
    assert np.median(speeds(tracks)[-1]) == pytest.approx(PERSON.walk_speed / 2, abs=0.1)


def test_c20_two_streams_pass_a_fountain_and_the_hero():
    hero = travelling((3, -11), (3, 11), 30)
    fountain = box((-1.5, 1.5), (-1.5, 1.5), (0, 0.6))
    site = yard(30, [fountain], [hero], Ground=GROUND, Area=WEST, East=EAST)
    streams, warnings = walk(
        site,
        group("cross", 40, name="a", goal="East"),
        group("cross", 40, name="b", area="East", goal="Area"),
    )
    places = flat(*streams)
    assert not warnings
    assert nearest_gaps(*streams).min() > 0.33
    assert np.maximum(abs(places.real), abs(places.imag)).min() > 1.62
    assert abs(places - to_complex(hero.bases)[:, None]).min() > 0.4
    assert (places[-1].real * np.sign(places[0].real) < -5).mean() > 0.95


def test_c20_an_overfull_area_says_how_many_it_took():
    site = yard(1, Ground=GROUND, Area=sheet((0, 4), (0, 2.5)))
    (tracks,), (warning,) = walk(site, group("stand", 500))
    assert f"placed {len(tracks)} of 500" in warning
    assert 18 <= len(tracks) <= 40
    assert nearest_gaps(tracks).min() > 0.5


@pytest.fixture(scope="module")
def home_crowd():
    site = yard(20, Ground=GROUND, Area=sheet((-19, -1), (-11, 11)), East=sheet((1, 19), (-11, 11)))
    return site, walk(site, group("cross", 200, name="Home", goal="East"))[0][0]


@pytest.mark.parametrize("away", ["cross", "stand"])
def test_c6_a_new_group_keeps_clear_of_one_that_exists(home_crowd, away):
    site, home = home_crowd
    before = home.places.copy()
    visitors = group(away, 100, name="Away", area="East", goal="Area", seed=7)
    (tracks,), _ = walk(site, visitors, others=[home])
    assert (home.places == before).all()
    assert len(tracks) == 100
    assert abs(flat(tracks)[::2, :, None] - flat(home)[::2, None]).min() > 0.3


def test_neighbours_are_unlike():
    site = yard(0, Ground=GROUND, Area=MIDDLE)
    (tracks,), _ = walk(site, group("stand", 100), builds=[PERSON] * 3)
    places = flat(tracks)[0]
    nearest = abs(places[:, None] - places).argsort()[:, 1]
    assert (tracks.characters == tracks.characters[nearest]).mean() < 0.1
    assert np.bincount(tracks.characters).min() > 20
    for shares in (tracks.phases, tracks.tints):
        assert abs((shares - shares[nearest] + 0.5) % 1 - 0.5).min() > 0.08
        assert 0 <= shares.min() < shares.max() < 1
    assert 0.94 <= tracks.scales.min() < 0.98 < 1.02 < tracks.scales.max() <= 1.06


def test_the_seed_decides_and_the_frame_rate_does_not():
    def run(seed, fps):
        site = yard(4, fps=fps, Ground=GROUND, Area=WEST, Goal=EAST)
        return walk(site, group("cross", 20, goal="Goal", seed=seed))[0][0].places

    assert (run(1, 24) == run(1, 24)).all()
    assert not np.allclose(run(1, 24), run(2, 24), atol=0.5)
    assert np.allclose(run(1, 24)[::2], run(1, 60)[::5], atol=1e-4)


def test_a_group_may_be_empty():
    site = yard(1, Ground=GROUND, Area=WEST, Goal=EAST)
    (tracks,), warnings = walk(site, group("cross", 0, goal="Goal"))
    assert tracks.places.shape == (FPS, 0, 3)
    assert not warnings


def test_nobody_starts_inside_a_building():
    site = yard(0, [box((-3, 3), (-3, 3), (-0.1, 9))], Ground=GROUND, Area=MIDDLE)
    (tracks,), _ = walk(site, group("stand", 40))
    assert abs(tracks.places[0, :, :2]).max(axis=1).min() > 3.2


def test_counterflow_gets_through_a_door():
    walls = [box((-0.1, 0.1), (-12, -0.7)), box((-0.1, 0.1), (0.7, 12))]
    streams, _ = walk(
        yard(75, walls, Ground=GROUND, Area=WEST, East=EAST),
        group("cross", 15, name="a", goal="East"),
        group("cross", 15, name="b", area="East", goal="Area"),
    )
    places = flat(*streams)
    assert (places[-1].real * np.sign(places[0].real) < -5).all()
    assert nearest_gaps(*streams).min() > 0.3


def test_a_long_way_round_is_found_on_a_large_ground():
    ground = sheet((-200, 200), (-200, 200))
    site = yard(3, [box((-0.1, 0.1), (-200, 60))], Ground=ground, Area=WEST, Goal=EAST)
    (tracks,), _ = walk(site, group("cross", 5, goal="Goal"))
    assert (tracks.places[-1, :, 1] - tracks.places[0, :, 1] > 2).all()


@pytest.mark.parametrize(
    ("walls", "goal", "cause"),
    [
        ([box((0, 0.02), (-13, 13))], EAST, "cannot be reached"),
        ([], sheet((40, 44), (0, 4)), "not over free ground"),
    ],
)
def test_an_unreachable_goal_is_named(walls, goal, cause):
    with pytest.raises(UserError, match=f"'Exit'.*{cause}"):
        walk(yard(1, walls, Ground=GROUND, Area=WEST, Exit=goal), group("cross", 5, goal="Exit"))


@pytest.mark.parametrize("ground", [GROUND + 100, box((0, 0), (-5, 5))])
def test_an_area_with_no_ground_is_named(ground):
    with pytest.raises(UserError, match="'Area' is not over"):
        walk(yard(1, Ground=ground, Area=WEST), group("stand", 5))
