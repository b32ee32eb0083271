"""Changes a part of the edit that is in the scene, and leaves the rest as it is."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..formats.plan_writing import recast
from ..model.errors import UserError
from ..model.settings import Settings
from ..model.shots import Film, Screening, Shot
from ..model.take import Take
from .camera_swap import CameraSwap
from .cameras import fingerprint
from .edit import save, set_aside
from .film_record import LOCKED, REDONE, Record, is_as_made, read_record, state_of
from .physics import bake_skipped
from .playing import PlayedShot, lens_mm, played_shots, screened_shots
from .survey import known_names
from .timing import stretch_of

OWN = "Your own camera marker"


def playing(scene: Any, record: Record) -> list[PlayedShot]:
    has_camera = scene.camera or any(marker.camera for marker in scene.timeline_markers)
    return played_shots(scene, record.film) if has_camera else []


def present_names(scene: Any, film: Film | None) -> dict[str, str]:
    """What each actor of the film that is still here is called: a full copy numbers them."""
    names = film.actors if film else ()
    if all(name in scene.objects for name in names):
        return {name: name for name in names}
    known, found = known_names(scene.objects), {}
    for name in names:
        stem = re.escape(re.sub(r"\.\d+$", "", name))
        copies = [each for each in known - {*names} if re.fullmatch(rf"{stem}\.\d+", each)]
        if name in known or len(copies) == 1:
            found[name] = name if name in known else copies[0]
    return found


def as_shot(played: PlayedShot, record: Record) -> Shot:
    """What is known of it, on the frames that its marker gives it now."""
    made = played.planned if played.camera in record.cameras else None
    shot = made or played.planned or Shot(0, 0, (), "long", OWN, kept=True)
    lens = lens_mm(played.camera) or shot.lens_mm
    return replace(
        shot, start=played.start, end=played.end, camera=played.camera.name, lens_mm=lens
    )


def pin_of(scene: Any, record: Record, camera: Any) -> str:
    """Why Direct would keep it: `LOCKED`, `REDONE`, "edited", "own", or nothing."""
    if camera not in record.cameras:
        return "own"
    written, state = record.cameras[camera], state_of(scene, record, camera)
    pins = {state: "", f"{state} {LOCKED}": LOCKED, f"{state} {REDONE}": REDONE}
    return pins.get(written, "edited")


def pin(scene: Any, record: Record, camera: Any, word: str) -> None:
    if camera not in record.cameras:
        raise UserError(
            f"'{camera.name}' is your own camera, and always kept. Redo the shot to replace it."
        )
    if not is_as_made(record, camera):
        record.handiwork.add(fingerprint(camera))
    record.cameras[camera] = f"{state_of(scene, record, camera)} {word}".rstrip()


def overruns(played: PlayedShot, record: Record) -> bool:
    """Whether a cut has been dragged past the keys of a camera that the director made."""
    animation = played.camera.animation_data
    if not (played.planned and is_as_made(record, played.camera) and animation.action):
        return False
    first, last = (round(time / record.stretch.speed) for time in animation.action.frame_range)
    return bool(played.start < first or played.end > last)


def current_film(scene: Any, record: Record) -> Film:
    """The stored film with its shots and its screen edit as the markers have them now."""
    film, played = record.film or Film((), (), (), ()), playing(scene, record)
    shots = tuple(
        replace(as_shot(each, record), kept=bool(pin_of(scene, record, each.camera)))
        for each in played
    )
    screened = screened_shots(scene, film, record.cameras) if film.screen and played else []
    return replace(film, shots=shots, screen=_screen(screened, shots, film.replays))


def _screen(
    screened: Sequence[PlayedShot], shots: Sequence[Shot], replays: Sequence[Shot]
) -> tuple[Screening, ...]:
    screen = []
    for each in screened:
        if each.replay and each.planned:
            number = len(shots) + list(replays).index(each.planned)
            screen.append(Screening(number, each.start, each.end, each.speed))
            continue
        for number, shot in enumerate(shots):
            if (first := max(each.start, shot.start)) <= (last := min(each.end, shot.end)):
                screen.append(Screening(number, first, last, each.speed))
    return tuple(screen)


def splice(
    scene: Any,
    new: Sequence[Shot],
    take: Take,
    settings: Settings,
    word: str,
    warnings: Sequence[str],
) -> Film:
    """Put these shots in place of whatever plays on their frames, each pinned with `word`."""
    record = read_record(scene)
    before, played = current_film(scene, record), playing(scene, record)
    screened = screened_shots(scene, record.film, record.cameras) if before.screen else []
    pins = {each.camera: pin_of(scene, record, each.camera) for each in played}
    left = _what_is_left(played, new)
    cuts = {(marker.camera, marker.frame) for marker in scene.timeline_markers}
    _move_markers(scene, record, new, left)
    cuts ^= {(marker.camera, marker.frame) for marker in scene.timeline_markers}
    touched = {camera for camera, _ in cuts} | {each.camera for each in left if each not in played}
    for camera in pins.keys() & {each.camera for each in left} & record.cameras.keys():
        if pins[camera] != "edited" and camera in touched:
            trimmed = any(each.camera == camera and each not in played for each in left)
            pins[camera] = pins[camera] or word * trimmed
            pin(scene, record, camera, pins[camera])
    gone = (pins.keys() & record.cameras.keys()) - {m.camera for m in scene.timeline_markers}
    names = {each.start: each.camera.name for each in played if each.camera in gone}
    swap = CameraSwap(scene, record, gone)

    shots = [replace(as_shot(each, record), kept=bool(pins[each.camera])) for each in left]
    for shot in new:
        number = _number_before(shot, shots, settings.shot_names) + max(settings.shot_step // 2, 1)
        named = replace(shot, camera=shot.camera or names.get(shot.start, ""))
        shots.append(swap.add(settings.shot_names, number, named, take, settings, pin=word))
    warnings = bake_skipped(scene, (*warnings, *swap.commit()))
    shots.sort(key=lambda shot: shot.start)
    filmed = [actor.name for actor in take.actors if actor.weight > 0]
    present = present_names(scene, before)
    film = replace(
        before,
        actors=tuple(dict.fromkeys((*present.values(), *filmed))),
        shots=tuple(recast(shot, present) for shot in shots),
        replays=tuple(recast(shot, present) for shot in before.replays),
        screen=_screen(screened, shots, before.replays),
        warnings=tuple(warnings),
    )
    return save(scene, record, film)


def _number_before(shot: Shot, shots: Sequence[Shot], pattern: str) -> int:
    """Of the last shot before it that is named by the pattern, as the artist's own need not be."""
    prefix = re.escape(re.split("#+(?!.*#)", pattern, maxsplit=1)[0])
    for each in sorted(shots, key=lambda each: -each.start):
        if each.start < shot.start and (found := re.match(rf"{prefix}(\d+)", each.camera)):
            return int(found[1])
    return 0


def _what_is_left(played: Sequence[PlayedShot], new: Sequence[Shot]) -> list[PlayedShot]:
    left = list(played)
    for shot in new:
        pieces = [
            (
                replace(each, end=min(each.end, shot.start - 1)),
                replace(each, start=max(each.start, shot.end + 1)),
            )
            for each in left
        ]
        left = [piece for pair in pieces for piece in pair if piece.start <= piece.end]
    return left


def _move_markers(
    scene: Any, record: Record, new: Sequence[Shot], left: Sequence[PlayedShot]
) -> None:
    """Free the new shots' frames, and give a marker to each piece of an old one that needs it."""
    markers, stretch = scene.timeline_markers, stretch_of(scene)
    for marker in [marker for marker in markers if marker.camera]:
        if any(marker.frame in stretch.markers(shot.start, shot.end) for shot in new):
            set_aside(scene, record, marker)
    for piece in left:
        own = [stretch.frame(marker.frame) for marker in markers if marker.camera == piece.camera]
        opens = piece.start == scene.frame_start and any(frame <= piece.end for frame in own)
        if piece.start not in own and not opens:
            name = piece.planned.camera if piece.planned else piece.camera.name
            marker = markers.new(name, frame=stretch.marker(piece.start))
            marker.camera = piece.camera
            if piece.camera not in record.cameras:
                record.lent.append((marker.frame, piece.camera))


def join(scene: Any, first: PlayedShot, second: PlayedShot) -> Film:
    """Let a camera that is the artist's work run on over the next shot."""
    record = read_record(scene)
    before = current_film(scene, record)
    screened = screened_shots(scene, record.film, record.cameras) if before.screen else []
    _move_markers(scene, record, [as_shot(second, record)], ())
    still_used = {marker.camera for marker in scene.timeline_markers}
    gone = ({second.camera} & record.cameras.keys()) - still_used
    warnings = tuple(CameraSwap(scene, record, gone).commit())
    shots = tuple(
        replace(shot, end=second.end) if shot.start == first.start else shot
        for shot in before.shots
        if shot.start != second.start
    )
    screen = _screen(screened, shots, before.replays)
    return save(scene, record, replace(before, shots=shots, screen=screen, warnings=warnings))
