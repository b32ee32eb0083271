"""Kinds of shot, solved cameras, shots, and the film that they make up."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ..maths.arrays import Array
from ..maths.keyframes import BezierKeys

# From the widest to the closest, with the words that a crew would use.
SIZE_LABELS = {
    "extreme_long": "extreme long shot",
    "long": "long shot",
    "full": "full shot",
    "medium_long": "medium long shot",
    "medium": "medium shot",
    "medium_close": "medium close-up",
    "close": "close-up",
    "extreme_close": "extreme close-up",
}
SIZES = tuple(SIZE_LABELS)
# Degrees of the camera above the subject's eyes.
ANGLES = {"eye": (-2.0, 4.0), "raised": (7.0, 13.0), "high": (18.0, 30.0), "low": (-20.0, -11.0)}
# Degrees round from where the subject faces, to either side.
DIRECTIONS = {
    "front": (4.0, 22.0),
    "three_quarter": (24.0, 55.0),
    "profile": (68.0, 96.0),
    "rear_quarter": (120.0, 155.0),
    "back": (158.0, 176.0),
    "any": (0.0, 180.0),
}
STILL_MOVES = ("hold", "pan", "tilt")
MOVES = (*STILL_MOVES, "dolly", "track", "crane", "orbit")
CASTS = ("subject", "pair", "over_shoulder", "group", "set", "action")
HANDOVER_S = 0.5  # for this long before and after a passage ends, a pan may be on nobody
IMPORTANT_INTEREST, NOTABLE_INTEREST = 1, 0.3


@dataclass(frozen=True)
class Setup:
    """A kind of shot. The solver chooses among the listed directions and moves."""

    name: str
    size: str = "full"
    cast: str = "subject"
    angle: str = "eye"
    directions: tuple[str, ...] = ("three_quarter",)
    moves: tuple[str, ...] = ("hold",)
    lens_mm: float | None = None  # None: what suits the size
    fstop: float | None = None
    waits: bool = False  # it is set up where the subject is predicted to arrive
    silhouette: bool = False  # the subject is wanted dark, against a lighter background


@dataclass(frozen=True, eq=False)
class CameraPath:
    """A solved camera, in metres, keyed on scene frames."""

    location: BezierKeys  # x, y, z
    aim: BezierKeys  # yaw, pitch; and roll, if it is not level
    focus: BezierKeys  # distance
    lens_mm: float
    fstop: float
    shake: float  # radians of handheld wobble
    far: float  # how far it must see
    optics: BezierKeys | None = None  # lens and f-stop, if they change
    soft: bool = False  # depth of field was asked for, whatever the setting


@dataclass(frozen=True)
class Passage:
    """The scene frames on which a travelling shot follows one actor, or else ""."""

    start: int
    end: int  # included
    subject: str
    reason: str


@dataclass(frozen=True)
class Shot:
    """A stretch of the film through one camera, in scene frames with both ends included."""

    start: int
    end: int
    subjects: tuple[str, ...]
    size: str
    reason: str
    camera: str = ""
    idiom: str = ""
    setup: str = ""
    angle: str = "eye"
    move: str = "hold"
    lens_mm: float = 50.0
    kept: bool = False  # the artist's own camera, or one that they edited
    unit: str = ""  # the letter of the camera crew that took it
    meaning: str = ""
    tree: tuple[str, ...] = ()  # the event tree as text, with the path taken marked
    agents: tuple[str, ...] = ()  # those of a crowd that it is about, as Group/number
    over: str = ""  # whose shoulder it looks over
    # On its middle frame: round from where the subject faces, to its left; and looking down.
    direction_deg: float = 0.0
    angle_deg: float = 0.0
    written: str = ""  # the shot of a plan that it realises, as TOML
    take: int = 1  # which of its alternatives this is
    first_take: str = ""  # as TOML, while a later one is in its place
    path: CameraPath | None = field(default=None, compare=False, repr=False)
    # Its camera's cost per second by term, the largest first. Lower is better, and 1 is poor.
    scores: dict[str, float] = field(default_factory=dict, hash=False)
    action: bool = False  # it holds the action as a whole, of which its subjects are the main part
    silhouette: bool = False  # its subject was wanted dark
    # Where its subject's eyes mostly are, from 0 to 1 from the bottom left.
    screen: tuple[float, float] | None = None
    passages: tuple[Passage, ...] = ()  # of a shot that was planned as one take
    # Where its subject's eyes are in the scene: animation time, x, y and z. No report has it.
    eye_track: tuple[tuple[float, float, float, float], ...] = field(
        default=(), compare=False, repr=False, metadata={"stored": True}
    )

    @property
    def caption(self) -> str:
        return f"{SIZE_LABELS[self.size].capitalize()}, {self.move}. {self.reason}"


@dataclass(frozen=True, eq=False)
class KeptCamera:
    """An artist's camera, sampled on the frames of its shot, which the director cuts round."""

    name: str
    frames: range  # scene frames
    poses: Array  # [frame, 3, 4], scene units
    half_views: Array  # [frame, 2]
    lens_mm: float
    why: str


@dataclass(frozen=True)
class Happening:
    """An event as it is reported: scene frames and object names."""

    kind: str
    start: int
    end: int
    objects: tuple[str, ...]
    source: str
    frame: int
    words: str = ""
    interest: float = 0.0
    meaning: str = ""
    # Of a prediction. Places are in scene units.
    foreseen: int | None = None
    probability: float | None = None
    place: tuple[float, ...] | None = None
    path: tuple[tuple[float, ...], ...] = ()
    action: str = ""  # if a story staged it: the id of the action
    # Of a line of speech: what it was found in, if nobody marked it; and its words, if known.
    evidence: str = ""
    said: str = ""

    @property
    def cue(self) -> int:
        """The frame to go to: where it is predicted, a pattern's or a line's start, or its peak."""
        if self.foreseen is not None:
            return self.foreseen
        return self.start if self.source == "recognised" or self.kind == "talk" else self.frame

    @property
    def matters(self) -> bool:
        return self.interest >= IMPORTANT_INTEREST or self.source == "recognised" or self.by_hand

    @property
    def by_hand(self) -> bool:
        """Whether the artist marked it, and no story or sound tells of it."""
        return self.source == "marked" and not (self.action or self.evidence)

    @property
    def worth_telling(self) -> bool:
        return self.matters or self.interest >= NOTABLE_INTEREST or bool(self.evidence)


@dataclass(frozen=True)
class Screening:
    """A stretch of story time as one camera shows it, in an edit that is not the timeline's."""

    shot: int  # an index into the film's shots, followed by its replays
    story_start: int
    story_end: int  # included
    speed: float = 1.0

    @property
    def length(self) -> int:
        """On the screen, in frames."""
        return max(1, round((self.story_end - self.story_start + 1) / self.speed))


@dataclass(frozen=True)
class Film:
    actors: tuple[str, ...]
    events: tuple[Happening, ...]
    shots: tuple[Shot, ...]
    warnings: tuple[str, ...]
    preset: str = ""
    settings: dict[str, Any] = field(default_factory=dict)  # the values that were used
    coverage: tuple[Shot, ...] = ()  # what other cameras shot meanwhile
    replays: tuple[Shot, ...] = ()  # they have cameras, but no markers
    screen: tuple[Screening, ...] = ()  # empty if screen time is story time
    preset_record: str = field(default="", compare=False, repr=False)  # see `Style.record`

    def screened(self) -> list[tuple[range, Shot, Screening]]:
        """Each screening with its shot, and its screen frames from the timeline's first frame."""
        shots, found = (*self.shots, *self.replays), []
        frame = shots[0].start if shots else 1
        for each in self.screen:
            found.append((range(frame, frame + each.length), shots[each.shot], each))
            frame += each.length
        return found
