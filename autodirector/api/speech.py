"""A scene's subtitles, which it remembers, and the corrections of who speaks."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import bpy

from ..blender.records.film import read_film_record, store_film_record
from ..blender.records.sidebar_choices import SpeakerChoice, read_choices, write_choices
from ..blender.render.subtitles import Caption
from ..blender.timing import frame_rate
from ..core.errors import UserError, suggestion
from ..core.names import NameMatcher
from ..formats.subtitles import parse_subtitles, read_subtitle_text
from ..model.scene_sample import SceneSample
from ..model.shots import Film, Happening
from ..model.speech import CORRECTED, SpeakerCorrection, SubtitleCue
from .arguments import PathName, editable_scene

SubtitleSource = PathName | bpy.types.Text
UNKNOWN_WORDS = "..."
NO_SUBTITLES = "none"  # in place of a file: drop those that the scene remembers


@dataclass(frozen=True)
class SceneSubtitles:
    source: Any = ""  # an absolute path or a Text block
    text: str = ""  # a file's
    cues: tuple[SubtitleCue, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.source.name if isinstance(self.source, bpy.types.Text) else str(self.source)


def read_subtitles(scene: Any, given: SubtitleSource | None = None) -> SceneSubtitles:
    """The subtitles that are given, or else the scene's own."""
    choices, warnings = read_choices(scene), []
    source = choices.source_of("subtitles") if given is None else given
    if not source or str(source) == NO_SUBTITLES:
        return SceneSubtitles()
    if isinstance(source, bpy.types.Text):
        return SceneSubtitles(source, "", parse_subtitles(source.as_string(), source.name))
    path = Path(source)
    if given is None and choices.subtitles_copy and not path.exists():
        text = choices.subtitles_copy
        warnings.append(f"The subtitles '{path}' are missing. They are used as they last were.")
    else:
        text = read_subtitle_text(path)
    return SceneSubtitles(path, text, parse_subtitles(text, str(path)), tuple(warnings))


def remember_subtitles(scene: Any, subtitles: SceneSubtitles) -> None:
    """Make them the scene's own. A file's text is kept too, for when the .blend travels alone."""
    before, choices, source = read_choices(scene), read_choices(scene), subtitles.source
    source = source.absolute() if isinstance(source, Path) else source
    if (source or None) != choices.source_of("subtitles"):
        choices.writings["subtitles"] = str(source) if isinstance(source, Path) else source
    choices.subtitles_copy = subtitles.text
    if choices != before:
        write_choices(scene, choices)


def playblast_captions(scene: Any, wanted: bool | SubtitleSource) -> list[Caption]:
    """The text of these subtitles. For True it is the scene's own, or else its film's lines."""
    subtitles = read_subtitles(scene, None if isinstance(wanted, bool) else wanted)
    if subtitles.source or not isinstance(wanted, bool):
        first, fps = scene.frame_start, frame_rate(scene)
        return [
            (range(first + round(cue.start_s * fps), first + round(cue.end_s * fps)), cue.written)
            for cue in subtitles.cues
        ]
    film = read_film_record(scene).film
    if not (lines := [event for event in (film.events if film else ()) if event.kind == "talk"]):
        raise UserError(
            f"Scene '{scene.name}' has no subtitles, and no lines were found when it was directed. "
            "Give it an SRT or WebVTT file."
        )
    return [
        (range(e.start, e.end + 1), f"{e.objects[0]}: {e.said or UNKNOWN_WORDS}") for e in lines
    ]


def with_speech_choices(sample: SceneSample, scene: Any, subtitles: SceneSubtitles) -> SceneSample:
    """The sample with the scene's corrections, and with any subtitles in place of text strips."""
    corrections = tuple(
        SpeakerCorrection(each.start, each.end, each.was.name, each.now.name if each.now else "")
        for each in read_choices(scene).speakers
    )
    speech = replace(sample.speech, corrections=corrections)
    if subtitles.source:
        speech = replace(speech, cues=subtitles.cues, cue_source=subtitles.name)
    return replace(sample, speech=speech)


def correct_speaker(scene: bpy.types.Scene | None, line: Happening, speaker: str | None) -> None:
    """Give a `talk` event of the film to another actor, or with None say that it is no speech.

    The scene remembers it, and it shapes the cameras from the next `direct` on.
    """
    scene = editable_scene(scene)
    if line.kind != "talk" or not line.evidence:
        raise UserError(
            f"'{line.words}' was not found in lip sync, sound or subtitles. "
            "Change the mark or the story that it comes from."
        )
    was, now = _object(scene, line.objects[0]), _object(scene, speaker) if speaker else None
    choices = read_choices(scene)
    for earlier in choices.speakers:
        if (earlier.start, earlier.end, earlier.now) == (line.start, line.end, was):
            choices.speakers.remove(earlier)
            was = earlier.was
            break
    if was != now:
        choices.speakers.append(SpeakerChoice(line.start, line.end, was, now))
    write_choices(scene, choices)
    if (record := read_film_record(scene)).film:
        film = with_speaker(record.film, line, now.name if now else "")
        store_film_record(scene, replace(record, film=film))


def with_speaker(film: Film, line: Happening, speaker: str) -> Film:
    """The film's list of events with that line as the speaker's, or without it."""
    events = []
    for event in film.events:
        if (event.kind, event.start, event.objects[:1]) != ("talk", line.start, line.objects[:1]):
            events.append(event)
        elif speaker:
            words = f"{speaker} talks"
            events.append(replace(event, objects=(speaker,), words=words, evidence=CORRECTED))
    return replace(film, events=tuple(events))


def _object(scene: Any, name: str) -> Any:
    """The scene's own object of that name. For an actor inside an instance, it is the instancer."""
    objects = {each: obj for obj in scene.objects for each in (obj.name_full, obj.name)}
    find = NameMatcher(objects).find
    holders = (
        o for o in scene.objects if name in getattr(o.instance_collection, "all_objects", ())
    )
    if obj := objects.get(find(name)) or objects.get(name.partition("/")[0]) or next(holders, None):
        return obj
    raise UserError(f"'{name}' is no object of this scene. {suggestion(name, objects)}")
