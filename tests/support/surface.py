"""The public surface, read from the code: what the reference pages list and a release promises."""

import argparse
import dataclasses
import inspect
import json
import re
import sys
from contextlib import contextmanager
from pathlib import Path

import bpy

import autodirector
from autodirector import api
from autodirector.api import render_folders
from autodirector.batch import results, summary
from autodirector.blender.crowd import store
from autodirector.blender.records import film, sidebar_choices
from autodirector.blender.story import record
from autodirector.cli.arguments import parser
from autodirector.formats import brains, jobs, recipes, report
from autodirector.formats.plans import fields as plan_fields
from autodirector.formats.presets import inheritance
from autodirector.formats.presets.library import built_in
from autodirector.formats.stories import fields as story_fields
from autodirector.model import brain, events, patterns, recipe, settings, style
from autodirector.ui import preset_menu
from autodirector.ui.crowd.properties import NAME as CROWD_PANEL

RELEASES = Path(__file__).parents[1] / "releases"
# Kind, version, what it is, and its page.
FILES = (
    ("preset", inheritance.VERSION, "A style of film", "presets.md#the-file"),
    ("crowd", recipes.VERSION, "A crowd's recipe", "crowds.md#recipes"),
    ("brain", brains.VERSION, "The rules that agents follow", "crowd-direction.md#brains"),
    ("story", story_fields.VERSION, "Who is there, and what they do", "stories.md"),
    ("model", story_fields.VERSION, "What several stories include", "stories.md"),
    ("plan", plan_fields.VERSION, "Shots, as TOML or JSON", "plans.md"),
    ("report", report.REPORT_VERSION, "What `--report` writes", "scripting.md#the-report"),
    ("job", jobs.VERSION, "The scenes of a batch, and what to do with each", "batch.md"),
    ("summary", summary.VERSION, "How a batch went", "batch.md"),
    ("result", results.VERSION, "One task of a batch, kept to resume it", "batch.md"),
    ("render", render_folders.VERSION, "Whose frames a folder holds", "batch.md#the-folder"),
)
# Kind, version, the scene's property, and what it holds.
RECORDS = (
    (
        "choices",
        sidebar_choices.VERSION,
        sidebar_choices.KEY,
        "The sidebar's preset, settings, roles, story, plan, subtitles, speakers",
    ),
    (
        preset_menu.STASH_KIND,
        preset_menu.STASH_VERSION,
        preset_menu.STASH_KEY,
        "Changes to presets that you left",
    ),
    (
        "film",
        report.FILM_RECORD_VERSION,
        film.FILM_KEY,
        "The last film, its preset, cameras and markers",
    ),
    (record.KIND, record.VERSION, record.KEY, "The last staging, and what it changed"),
    (store.KIND, store.VERSION, store.KEY, "Each group's recipe and tracks, and what it owns"),
)
SCENE_PROPERTIES = ("autodirector", "autodirector_preset", CROWD_PANEL)
# Only the panels and the command line pass these.
INTERNAL_ARGUMENTS = {
    "analysing.source",
    "directing.source",
    "populating.again",
    "save_preset.text",
}
OPAQUE = {"Story"}  # to be passed on, and not looked into
# Besides those that have no repr.
INTERNAL_FIELDS = {"Shot.first_take", "ScheduledAction.where", "Tracks.tints", "Tracks.phases"}
MEMBERS = {
    "Film": ("screened",),
    "Findings": ("as_report",),
    "StagedStory": ("moments",),
    "Summary": ("passed", "page", "counts"),
}


@contextmanager
def add_on():
    autodirector.register()
    try:
        yield
    finally:
        autodirector.unregister()


def functions():
    found = {name: getattr(api, name) for name in sorted(api.__all__)}
    return {name: each for name, each in found.items() if inspect.isfunction(each)}


def parameters(function):
    return [
        each
        for each in inspect.signature(function).parameters.values()
        if f"{function.__name__}.{each.name}" not in INTERNAL_ARGUMENTS
    ]


def fields(kind):
    if kind.__name__ in OPAQUE or not dataclasses.is_dataclass(kind):
        return []
    shown = (each for each in dataclasses.fields(kind) if each.repr)
    return [each for each in shown if f"{kind.__name__}.{each.name}" not in INTERNAL_FIELDS]


def types():
    """Those that `api` names, and those that come back from its functions or in their fields."""

    def named_in(annotation, owner):
        known = vars(sys.modules[owner.__module__])
        return [known.get(word) for word in re.findall(r"\w+", str(annotation))]

    pending, found = [getattr(api, name) for name in api.__all__], {}
    for each in functions().values():
        pending += named_in(inspect.signature(each).return_annotation, each)
    for kind in pending:
        ours = inspect.isclass(kind) and kind.__module__.startswith("autodirector")
        if ours and kind.__name__ not in found:
            found[kind.__name__] = kind
            pending += [each for field in fields(kind) for each in named_in(field.type, kind)]
    return dict(sorted(found.items()))


def operators():
    """The add-on must be registered."""
    ops = bpy.ops.autodirector
    return {name: getattr(ops, name).get_rna_type() for name in sorted(dir(ops))}


def properties(struct):
    return [each for each in struct.properties if each.is_runtime]


def default_of(prop):
    if prop.type in ("POINTER", "COLLECTION") or (prop.type == "ENUM" and not prop.enum_items):
        return None
    if getattr(prop, "is_array", False):
        return list(prop.default_array)
    return round(prop.default, 5) if prop.type == "FLOAT" else prop.default


def commands(top=None, prefix=""):
    """Each command's parser, by its words."""
    found = {}
    for action in (top or parser())._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, sub in action.choices.items():
                found |= {prefix + name: sub, **commands(sub, f"{prefix}{name} ")}
    return found


def flags(command):
    skipped = argparse._HelpAction, argparse._SubParsersAction
    listed = (each for each in command._actions if each.help != argparse.SUPPRESS)
    return [each for each in listed if not isinstance(each, skipped)]


def promises():
    """One line for each, as in {"api > direct > preset > position": 1}."""
    with add_on():
        made = (*_of_python(), *_of_blender(), *_of_commands(), *_of_files())
    return {" > ".join(map(str, path)): value for *path, value in made}


def promised_by(release):
    return json.loads((release / "surface.json").read_text(encoding="utf-8"))


def broken(released, now):
    """What a program or a file that was made for `released` would now trip over."""
    for path, was in released.items():
        if path not in now:
            if not path.endswith("> required"):
                yield f"{path}: has gone"
        elif not _still_holds(path.rpartition(" > ")[2], was, now[path]):
            yield f"{path}: was {was!r}, and is {now[path]!r}"
    for path in now.keys() - released.keys():
        if path.endswith("> required") and path.rsplit(" > ", 2)[0] in released:
            yield f"{path}: is new"


def _still_holds(aspect, was, now):
    if aspect in ("most", "version"):
        return now >= was
    return now <= was if aspect == "least" else now == was


def _of_python():
    for name in api.__all__:
        yield "api", name, "name"
    for name, function in functions().items():
        if (result := inspect.signature(function).return_annotation) != "None":
            yield "api", name, "returns", result
        yield from _of_arguments(("api", name), parameters(function))
    for name, kind in types().items():
        yield "type", name, "class"
        if names := [each.name for each in fields(kind)]:
            made = inspect.signature(kind).parameters
            yield from _of_arguments(("type", name), [made[each] for each in names])
        for member in MEMBERS.get(name, ()):
            yield "type", name, member, type(inspect.getattr_static(kind, member)).__name__


def _of_arguments(owner, arguments):
    for position, each in enumerate(arguments):
        if each.kind in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
            yield *owner, each.kind.description, "argument"
            continue
        yield *owner, each.name, "argument"
        if each.kind != each.KEYWORD_ONLY:
            yield *owner, each.name, "position", position
        if each.default is each.empty:
            yield *owner, each.name, "required", True
        elif isinstance(each.default, str | int | float | None):
            yield *owner, each.name, "default", each.default


def _of_blender():
    for name, struct in operators().items():
        yield "operator", name, "operator"
        yield from _of_properties(("operator", name), struct, defaults=True)
    for name in SCENE_PROPERTIES:
        stored = name == CROWD_PANEL  # the others are views of the scene's choices
        struct = bpy.types.Scene.bl_rna.properties[name].fixed_type
        yield from _of_properties(("scene", name), struct, defaults=stored, numbers=stored)


def _of_properties(owner, struct, defaults, numbers=False):
    """A file stores an enum's number, and nothing for a property that is at its default."""
    for prop in properties(struct):
        path = (*owner, prop.identifier)
        yield *path, prop.type
        if defaults and (default := default_of(prop)) is not None:
            yield *path, "default", default
        for item in prop.enum_items if prop.type == "ENUM" else ():
            yield *path, "choice", item.identifier, item.value if numbers else "choice"
        if prop.type == "COLLECTION":
            yield from _of_properties(path, prop.fixed_type, defaults, numbers)


def _of_commands():
    for name, command in commands().items():
        yield "command", name, "command"
        for position, flag in enumerate(sorted(flags(command), key=lambda f: f.option_strings)):
            for word in flag.option_strings or [f"argument {position + 1}"]:
                values = 1 if flag.nargs in (None, "?") else flag.nargs
                yield "command", name, word, f"takes {values}"
                if flag.required:
                    yield "command", name, word, "required", True
                for choice in flag.choices or ():
                    yield "command", name, word, "choice", choice, "choice"


def _of_files():
    for kind, version, *_ in (*FILES, *RECORDS):
        yield "format", kind, "version", version
    for key, spec in settings.SETTING_FIELDS.items():
        yield "setting", key, spec.form
        yield from (("setting", key, "choice", each, "choice") for each in spec.choices)
        if spec.form in ("number", "whole", "numbers", "weights"):
            yield from (("setting", key, "least", spec.low), ("setting", key, "most", spec.high))
    words = {
        "preset": built_in(),
        "brain": brains.built_in_brains(),
        "recipe key": recipe.GROUP_FIELDS,
        "plan key": plan_fields.FRAGMENT_FIELDS,
        "job key": jobs.JOB_FIELDS | jobs.SCENE_FIELDS,
        "event": events.KINDS,
        "idiom fact": style.FACTS,
        "director fact": style.DIRECTOR_FACTS,
        "camera order": style.ORDERS,
        "pattern state": patterns.STATES,
        "brain fact": brain.FACTS,
        "brain act": brain.ACTS,
    }
    for name in dict.fromkeys(["default", *built_in()]):  # a preset can name what its base defines
        tables = inheritance.merge_layers(inheritance.read_layers(name))
        for table in (*inheritance.ENTRIES, *inheritance.TREES):
            inherited = words.get(f"default {table}", ())
            words[f"{name} {table}"] = [each for each in tables[table] if each not in inherited]
    for kind, names in words.items():
        yield from (("word", kind, name, "word") for name in sorted(names))
