"""A written story: who and what is in it, where, and what happens when.

Lengths are in metres, times in seconds and angles in degrees. Each field is the key of that name
in a story file; docs/stories.md says what they mean.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

Point = Sequence[float]  # x and y on the ground, or x, y and z
Target = str | Point  # the name of a place, a block, an actor or a prop; or a point
Facing = Target | float  # degrees about Z, where 0 faces -Y
Time = float | str  # seconds, or a moment such as "punch.contact + 0.5"
Value = bool | float | str | Point | Sequence[Target]
_Solid = Literal["box", "ball", "cylinder", "cone", "ramp"]
Shape = Literal[_Solid, "stool", "bench", "table", "tree", "lamp", "house", "car"]
ParameterType = Literal["actor", "place", "places", "facing", "clip", "number", "text", "flag"]


@dataclass(frozen=True)
class StoryPart:
    """A table of a story, which remembers where it was written."""

    # Gives the file and line of this part, or of one of its keys. The reader sets it.
    origin: Callable[..., str] | None = field(default=None, compare=False, repr=False, kw_only=True)

    def where(self, *keys: str | int) -> str:
        return self.origin(*keys) if self.origin else "Story"


@dataclass(frozen=True)
class StoryClip(StoryPart):
    """The clip that a label stands for, and its named moments."""

    source: str | None = None  # a file, an action, the character's own clip, or "figure:NAME"
    take: str | None = None  # which clip, in a file of several
    trim: Sequence[float] | None = None  # the seconds to play, from and to
    indices: Mapping[str, float] = field(default_factory=dict)  # seconds into what is played
    loop: bool | None = None
    limb: str | None = None  # what touches the aim at the index "contact"
    follows: str | None = None  # the clip that the actor must be waiting in
    then: str | None = None  # the clip that the actor waits in afterwards

    @property
    def generated(self) -> str:
        """The name of the figure's clip, if that is the source."""
        kind, _, name = (self.source or "").lower().partition(":")
        return name.strip() if kind == "figure" else ""

    def over(self, label: StoryClip | None) -> StoryClip:
        """A copy with the label's values as defaults. A new source does not inherit its indices."""
        if label is None:
            return self
        recut = self.source is not None or self.take is not None
        return replace(
            self,
            source=self.source or label.source,
            take=self.take if recut else label.take,
            trim=self.trim if recut else self.trim or label.trim,
            indices=self.indices if recut else {**label.indices, **self.indices},
            loop=label.loop if self.loop is None else self.loop,
            limb=self.limb or (None if recut and label.limb != "hips" else label.limb),
            follows=self.follows or label.follows,
            then=self.then or label.then,
        )


@dataclass(frozen=True)
class StoryActor(StoryPart):
    """A character in the story, and where it starts."""

    character: str | None = None  # a file or an object; None for the built-in figure
    look: Mapping[str, str | bool] = field(default_factory=dict)
    height: float | None = None
    bone_map: Mapping[str, str] = field(default_factory=dict)
    clips: Mapping[str, StoryClip] = field(default_factory=dict)
    at: Target | None = None
    facing: Facing | None = None


@dataclass(frozen=True)
class StoryBlock(StoryPart):
    """A still piece of the set. `at` is under its middle."""

    shape: Shape | None = None
    size: float | Sequence[float] | None = None  # the longest side; or width, depth and height
    colour: str | None = None
    at: Target | None = None
    facing: Facing | None = None


@dataclass(frozen=True)
class StoryProp(StoryBlock):
    """A rigid thing that actions can move."""

    model: str | None = None  # a file or an object, in place of a shape
    front: Literal["-Y", "+Y", "-X", "+X"] | None = None  # of the model


@dataclass(frozen=True)
class StoryPlace(StoryPart):
    at: Point | None = None
    object: str | None = None  # in the scene, in place of `at`
    facing: Facing | None = None


@dataclass(frozen=True)
class StorySet(StoryPart):
    base: Literal["auto", "scene", "plain", "square"] = "auto"
    file: str | None = None
    colour: str | None = None  # of the plain stage's ground
    blocks: Mapping[str, StoryBlock] = field(default_factory=dict)


@dataclass(frozen=True)
class StoryAction(StoryPart):
    """Something that happens in the story, or one step of a definition."""

    do: str
    arguments: Mapping[str, Value] = field(default_factory=dict)
    name: str | None = None
    start: Time | None = None
    end: Time | None = None
    duration: Time | None = None
    after: str | None = None
    sync: Mapping[str, Time] = field(default_factory=dict)  # one of its indices, and when it falls


@dataclass(frozen=True)
class ActionParameter(StoryPart):
    """An argument that a verb or a defined action takes."""

    type: ParameterType
    default: Value | None = None
    optional: bool = False
    choices: Sequence[str] = ()
    range: Sequence[float] | None = None


@dataclass(frozen=True)
class ActionDefinition(StoryPart):
    """An action defined as a template of steps, in which "$name" stands for a parameter."""

    steps: Sequence[StoryAction]
    parameters: Mapping[str, ActionParameter] = field(default_factory=dict)
    indices: Mapping[str, Time] = field(default_factory=dict)
    description: str = ""


@dataclass(frozen=True)
class Story(StoryPart):
    actors: Mapping[str, StoryActor] = field(default_factory=dict)
    actions: Sequence[StoryAction] = ()
    props: Mapping[str, StoryProp] = field(default_factory=dict)
    places: Mapping[str, StoryPlace] = field(default_factory=dict)
    set: StorySet = field(default_factory=StorySet)
    clips: Mapping[str, StoryClip] = field(default_factory=dict)
    definitions: Mapping[str, ActionDefinition] = field(default_factory=dict)
    include: Sequence[str] = ()
    title: str = ""
    duration: float | None = None

    def clips_of(self, actor: str) -> dict[str, StoryClip]:
        """The clip for each label, with one actor's own overriding the story's."""
        own = self.actors[actor].clips
        return {**self.clips, **{name: own[name].over(self.clips.get(name)) for name in own}}


@dataclass(frozen=True)
class ScheduledAction:
    """When one of the story's actions came to play, in scene frames."""

    id: str  # its name; or else what it does, and which one that is, as in "talk_2"
    do: str
    roles: tuple[str, ...]  # the actors and props that it names
    start: int
    end: int  # the frame on which it is over, and the next can start
    indices: Mapping[str, int]
    where: str


@dataclass(frozen=True)
class Deed:
    """Something that a role is known to do, in animation frames, with both ends included."""

    kind: str  # a kind of event, or `model.marks.SCRIPTED`
    roles: tuple[str, ...]  # the one who acts comes first
    start: int
    end: int
    peak: int
    phrase: str = ""  # if the kind's own will not do; {} stands for the second role
    action: str = ""  # the id of the action that it is part of
    strength: float = 1.0


@dataclass(frozen=True)
class StagedStory:
    title: str
    frames: range
    fps: float
    roles: tuple[str, ...]  # actors and then props; each is the name of its topmost object
    actions: tuple[ScheduledAction, ...]  # as they were written
    places: Mapping[str, tuple[float, ...]]  # places and blocks: x, y and z in metres
    warnings: tuple[str, ...]

    @property
    def moments(self) -> dict[str, int]:
        """The frame of each "hit", "hit.start", "hit.end" and "hit.contact"."""
        frames = {}
        for action in self.actions:
            frames[action.id] = action.start
            indices = {"start": action.start, "end": action.end, **action.indices}
            frames |= {f"{action.id}.{index}": frame for index, frame in indices.items()}
        return frames
