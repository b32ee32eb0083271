"""Motion matching over a motion graph: each agent takes the transitions that best fit its track.

The features are the speed and turn rate at three times ahead. The search is greedy.
"""

from __future__ import annotations

import numpy as np

from ...animation.motion_graph.graph import MotionGraph
from ...animation.motion_graph.library import Playback
from ...animation.motion_graph.transitions import GOOD_DISTANCE
from ...core.progress import Progress, Work
from ...maths.arrays import Array, dot, flat, length
from ...maths.filters import derivative, smooth, smoothstep
from ...model.clips import LABELS
from ...model.tracks import ACTIONS, Tracks

AHEAD_S = (0.3, 0.6, 0.95)
SPEED_WEIGHT, TURN_WEIGHT = 9.0, 0.35
TRANSITION_COST, DISLIKE_COST = 0.12, 0.1  # the second is for an agent's least liked clip
MIN_RATE, MAX_RATE = 0.72, 1.35  # playback rates
BLENDED_COST = 0.06  # a recorded clip is preferred to a gait mixed from several
LAST_EXIT_COST = 0.6
WRONG_LABEL_COST = 4.0
# For each action, the labels that will do, and how much worse each is than the best.
LABEL_COSTS = {
    "move": {"idle": 0, "walk": 0, "turn": 0, "run": 0, "talk": 0.4, "other": 1.0},
    "cheer": {"cheer": 0, "wave": 0.6, "jump": 1.0, "talk": 1.5, "idle": 2.0},
    "wave": {"wave": 0, "cheer": 0.8, "talk": 1.5, "idle": 2.0},
    "talk": {"talk": 0, "idle": 1.0},
    "sit": {"sit": 0, "idle": 2.5},
}
_COSTS_BY_ACTION = [LABEL_COSTS.get(action, LABEL_COSTS["move"]) for action in ACTIONS]
LABEL_COST_TABLE = np.array(
    [[costs.get(label, WRONG_LABEL_COST) for label in LABELS] for costs in _COSTS_BY_ACTION]
)
IDLE_SPEED_SHARE = 0.3  # an idle's swaying goes nowhere
SIDEWAYS_COST, POSE_GAP_COST = 2, 0.2
MIN_STAY_S, LATE_S = 0.5, 0.4  # after entering a clip, and before its last way out
TURN_SMOOTH_S, MAX_TURN_RAD_PER_S = 0.15, 1.5
# in Froude speeds: to step round on the spot; to damp retiming
TURNING_SPEED, RETIME_SLACK = 0.04, 0.06


def _features(speeds: Array, turns: Array, froude_speed: float) -> Array:
    """Speeds and turn rates [ahead, ...] as points [..., feature] whose squared gap is the cost."""
    # By its root, a difference counts for more between a stand and a shuffle than between runs.
    paces = np.sqrt(speeds / froude_speed + 0.004) * np.sqrt(SPEED_WEIGHT * 2)
    turns = np.clip(turns, -MAX_TURN_RAD_PER_S, MAX_TURN_RAD_PER_S)
    features = np.concatenate([paces, turns * np.sqrt(TURN_WEIGHT)])
    return np.moveaxis(features / np.sqrt(len(AHEAD_S)), 0, -1).astype(np.float32)


class MotionMatcher:
    def __init__(self, graph: MotionGraph) -> None:
        self.graph, self.library = graph, graph.library
        library, frames = graph.library, np.arange(len(graph.library))
        self.froude_speed = float(np.sqrt(9.81 * library.skeleton.height))
        self.ahead = np.array([library.count(seconds) for seconds in AHEAD_S])
        around = library.later(frames, np.arange(-self.ahead[0], self.ahead[0] + 1)[:, None])
        weights = np.hanning(len(around) + 2)[1:-1]
        steps = np.average(library.steps[around.astype(int)], axis=0, weights=weights) * library.fps
        self.speeds = np.hypot(steps[:, 0], steps[:, 1])
        self.speeds[library.labels == LABELS.index("idle")] *= IDLE_SPEED_SHARE
        coming = library.later(frames, self.ahead[:, None]).astype(int)
        self.features = _features(self.speeds[coming], steps[coming, 3], self.froude_speed)
        # The clip must go the way it faces, as the track does.
        off_course = np.hypot(steps[:, 0], np.maximum(steps[:, 1], 0))
        sideways = off_course / (self.speeds + 0.1 * self.froude_speed)
        label_costs = LABEL_COST_TABLE[:, library.labels[coming]].mean(axis=1)
        self.frame_costs = label_costs + SIDEWAYS_COST * sideways**2
        self.frame_costs += BLENDED_COST * ~library.original
        self.exits, self.usable = graph.exits(), graph.core()
        self.following = library.later(frames, 1)
        clips = library.clip_of
        self.last_exit = np.where(library.loops[clips], np.inf, graph.last_exits()[clips])
        # A clip that is about to end will need another transition soon.
        seconds_left = (self.last_exit - frames).clip(0) / library.fps
        self.ending_costs = TRANSITION_COST / (0.5 + seconds_left)
        gap_costs = POSE_GAP_COST * graph.transitions.distances / GOOD_DISTANCE
        self.transition_costs = TRANSITION_COST + gap_costs + self.ending_costs[graph.ends]
        # Past the last way back into the same activity, the agent would be forced into another.
        same = library.activities[graph.starts] == library.activities[graph.ends]
        same &= self.last_exit[graph.ends] - graph.ends > library.count(MIN_STAY_S)
        last_chance = np.full(len(library.clips), -1)
        np.maximum.at(last_chance, clips[graph.starts[same]], graph.starts[same])
        late = (frames > last_chance[clips] - library.count(LATE_S)) & ~library.loops[clips]
        self.staying_costs = self.ending_costs + LAST_EXIT_COST * late

    def _costs(self, frames: Array, wanted: Array, actions: Array, dislikes: Array) -> Array:
        """[agent, choice]: feature distance, plus label cost, plus the agent's dislike."""
        gaps = self.features.take(frames, axis=0) - wanted[:, None]
        dislike = dislikes[np.arange(len(frames))[:, None], self.library.clip_of.take(frames)]
        result: Array = dot(gaps, gaps) + self.frame_costs[actions[:, None], frames] + dislike
        return result

    def match(
        self, tracks: Tracks, agents: Array, dislikes: Array, retime: bool
    ) -> Work[tuple[Playback, Array]]:
        """[frame, agent]: what is played, and the transition under way or -1.

        `dislikes` [agent, clip] run from 0 to 1. `retime` lets the playback rate vary.
        """
        library, graph, fps = self.library, self.graph, self.library.fps
        speeds = length(flat(derivative(tracks.places[:, agents], fps))) / tracks.scales[agents]
        turns = smooth(derivative(tracks.headings[:, agents], fps), TURN_SMOOTH_S * fps)
        turning = np.minimum(np.abs(turns), MAX_TURN_RAD_PER_S)
        speeds = np.maximum(speeds, TURNING_SPEED * self.froude_speed * turning)
        actions, dislikes, count = tracks.actions[:, agents], DISLIKE_COST * dislikes, len(speeds)

        def wanted(frame: int, rows: Array) -> tuple[Array, Array]:
            coming = np.minimum(frame + self.ahead, count - 1)[:, None]
            features = _features(speeds[coming, rows], turns[coming, rows], self.froude_speed)
            return features, actions[coming[1], rows]

        everyone = np.arange(len(agents))
        now = self._first_frames(*wanted(0, everyone), dislikes, tracks.phases[agents])
        into, fade, faded = now.copy(), np.full(len(agents), -1), np.zeros(len(agents))
        shape = (count, len(agents))
        played = Playback(*np.zeros((3, *shape), np.float32))
        fades, halves = np.empty(shape, np.int32), np.r_[graph.transitions.halves, 1]
        for frame in range(count):
            if frame % 32 == 0:
                yield Progress("Choosing the motion", frame / count)
            share = smoothstep(faded / (2 * halves[fade])) * (fade >= 0)
            played.leaving[frame], played.entering[frame], played.share[frame] = now, into, share
            fades[frame] = fade
            step = np.ones(len(agents))
            if retime:  # half of a difference in speed goes into cadence, and half into stride
                own = self.speeds[now.astype(int)] * (1 - share)
                own = own + self.speeds[into.astype(int)] * share
                slack = RETIME_SLACK * self.froude_speed
                step = np.clip(np.sqrt((speeds[frame] + slack) / (own + slack)), MIN_RATE, MAX_RATE)
            # Each whole frame that is passed may offer transitions.
            faded = faded + np.maximum(step, 1)
            over = (fade >= 0) & (faded >= 2 * halves[fade])
            since, fade = np.where(over, into, now), np.where(over, -1, fade)
            now, into = library.later(since, step), library.later(into, step)
            beyond, at = step - (1 - since % 1), since.astype(int)
            for extra in range(2):
                at = self.following[at]
                rows = np.flatnonzero((fade < 0) & (beyond >= extra) & (self.exits[at, 0] >= 0))
                if not len(rows):
                    continue
                chosen = self._choose(at[rows], *wanted(frame, rows), dislikes[rows])
                rows, chosen = rows[chosen >= 0], chosen[chosen >= 0]
                fade[rows], faded[rows] = chosen, beyond[rows] - extra
                into[rows] = library.later(graph.entries[chosen], faded[rows])
        return played, fades

    def _choose(self, frames: Array, wanted: Array, actions: Array, dislikes: Array) -> Array:
        """[agent]: the transition to take from this frame, or -1 to play on."""
        choices = self.exits[frames]
        costs = self._costs(self.graph.entries[choices], wanted, actions, dislikes)
        costs = np.where(choices >= 0, costs + self.transition_costs[choices], np.inf)
        staying = self._costs(frames[:, None], wanted, actions, dislikes)[:, 0]
        staying = staying + self.staying_costs[frames]
        leave = (costs.min(axis=1) < staying) | (frames >= self.last_exit[frames])
        return np.where(leave, choices[np.arange(len(frames)), costs.argmin(axis=1)], -1)

    def _first_frames(self, wanted: Array, actions: Array, dislikes: Array, phases: Array) -> Array:
        """[agent]: a frame of the cheapest clip, entered at the agent's own phase."""
        library = self.library
        open_frames, stretches = self.usable & (np.arange(len(library)) < self.last_exit), []
        for clip in np.unique(library.clip_of[open_frames]).tolist():
            frames = np.flatnonzero(open_frames & (library.clip_of == clip))
            span = library.spans[clip] if library.loops[clip] else len(frames) - 1
            stretches.append(frames[0] + np.floor(phases * span).astype(int))
        options = np.stack(stretches, axis=1)
        costs = self._costs(options, wanted, actions, dislikes) + self.ending_costs[options]
        return np.asarray(options[np.arange(len(options)), costs.argmin(axis=1)], float)
