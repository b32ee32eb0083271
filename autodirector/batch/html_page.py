"""A batch's summary as one static web page, which links to the results by relative paths."""

from __future__ import annotations

from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..formats.jobs import EXPORTS, PREVIEWS
from .results import CROWD_FILE, FILM_FILE, LOG
from .summary import HEADER_MARKS, STATUSES, Outcome, Summary, duration, pluralise
from .tasks import PAGE, SUMMARY

MAX_FAULTS_SHOWN = 6  # before the rest are folded away
LINKS = {
    PREVIEWS["video"]: "Video",
    FILM_FILE: ".blend",
    CROWD_FILE: ".blend",
    PREVIEWS["floor_plan"]: "Floor plan",
    **{name: kind.title() if kind == "plan" else kind.upper() for kind, name in EXPORTS.items()},
    "report.json": "Report",
    "check.json": "Check",
    LOG: "Log",
}
STYLE = """
:root { color-scheme: dark; --dim: #9aa1ad; --line: #30343c }
* { box-sizing: border-box }
body { margin: 0 auto; padding: 28px; max-width: 1500px; background: #15171b; color: #e8eaee;
  font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere }
h1 { margin: 0; font-size: 26px } h2 { margin: 0; font-size: 17px }
p { margin: 4px 0 } a { color: #8ab8ff; text-decoration: none }
a:hover { text-decoration: underline }
.dim { color: var(--dim) }
.failed { --tone: #ff7b72 } .rejected { --tone: #f2b155 }
.missing { --tone: #9aa1ad } .passed { --tone: #62c98a }
h1 span, .tally b { color: var(--tone) }
.tally { display: flex; flex-wrap: wrap; gap: 6px 28px; margin: 12px 0 }
.tally b { font-size: 22px; margin-right: 4px }
nav { display: flex; flex-wrap: wrap; gap: 4px; margin-bottom: 22px }
nav a { width: 18px; height: 18px; border-radius: 4px; background: var(--tone) }
article { display: grid; grid-template-columns: minmax(0, 2fr) minmax(0, 3fr); gap: 20px;
  margin: 12px 0; padding: 16px; background: #1e2127; border-radius: 8px;
  border-left: 4px solid var(--tone) }
article > :only-child { grid-column: 1 / -1 } article:target { outline: 2px solid var(--tone) }
h2 span { margin-left: 8px; padding: 2px 9px; border-radius: 10px; font-size: 12px;
  color: #15171b; background: var(--tone); white-space: nowrap; vertical-align: 2px }
img { display: block; width: 100%; max-height: 560px; object-fit: contain; object-position: top }
pre { margin: 10px 0; padding: 10px; border-radius: 6px; background: #15171b; color: #ffb4ae;
  white-space: pre-wrap; font-size: 13px }
ul { margin: 8px 0; padding: 0; list-style: none; font-size: 14px }
li { padding: 5px 0; border-top: 1px solid var(--line) } li b { color: #f2b155; font-weight: 600 }
summary { cursor: pointer; color: var(--dim) }
.links { display: flex; flex-wrap: wrap; gap: 6px; margin: 10px 0 }
.links a { padding: 2px 10px; border: 1px solid var(--line); border-radius: 5px; font-size: 14px }
@media (max-width: 800px) { article { grid-template-columns: 1fr } }
"""


def draw_page(summary: Summary) -> str:
    tasks, title = summary.worst_first, escape(summary.folder.name)
    verdict = "passed" if summary.passed else "failed"
    scenes = pluralise(len({task.name.partition("/")[0] for task in tasks}), "scene")
    spent = duration(sum(task.seconds for task in tasks))
    tally = "".join(
        f'<span class="{status}"><b>{count}</b> {STATUSES[status]}</span>'
        for status, count in summary.counts.items()
        if count
    )
    squares = "".join(
        f'<a class="{task.status}" href="#{quote(task.name)}" title="{escape(task.name)}"></a>'
        for task in tasks
    )
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">{HEADER_MARKS[PAGE]}
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}: {verdict}</title><style>{STYLE}</style></head><body>
<h1>{title} <span class="{verdict}">{verdict}</span></h1>
<p class="dim">{scenes}, {pluralise(len(tasks), "task")}, {spent} of work.
<a href="{SUMMARY}">{SUMMARY}</a></p>
<div class="tally">{tally}</div><nav>{squares}</nav>
{"".join(map(_task_card, tasks))}</body></html>
"""


def _task_card(task: Outcome) -> str:
    files = {Path(path).name: quote(path) for path in task.files}
    links = "".join(f'<a href="{files[name]}">{LINKS[name]}</a>' for name in LINKS if name in files)
    faults = [_fault_item(fault) for fault in task.faults or ()]
    parts = [
        f"<h2>{escape(task.name)}<span>{STATUSES[task.status]}</span></h2>",
        f'<p class="dim">{escape(task.scene)}</p><p>{task.facts}</p>',
        f"<pre>{escape(task.error)}</pre>" if task.error else "",
        f'<div class="links">{links}</div>' if links else "",
        _folded_list(faults, "fault"),
        _folded_list([f"<b>Warning</b> {escape(each)}" for each in task.warnings], "warning"),
    ]
    picture = ""
    if sheet := files.get(PREVIEWS["sheet"]):
        picture = f'<a href="{sheet}"><img src="{sheet}" alt="Contact sheet" loading="lazy"></a>'
    opening = f'<article class="{task.status}" id="{escape(task.name)}">'
    return f"{opening}<div>{''.join(parts)}</div>{picture}</article>\n"


def _fault_item(fault: Mapping[str, Any]) -> str:
    frames = "\N{EN DASH}".join(dict.fromkeys(str(fault[end]) for end in ("start", "end")))
    words, remedy = escape(fault["words"]), escape(fault["remedy"])
    return f'<b>{escape(frames)}</b> {words} <span class="dim">{remedy}</span>'


def _folded_list(items: list[str], noun: str) -> str:
    def bullets(some: list[str]) -> str:
        return f"<ul>{''.join(f'<li>{item}</li>' for item in some)}</ul>" if some else ""

    shown, rest = items[:MAX_FAULTS_SHOWN], items[MAX_FAULTS_SHOWN:]
    more = pluralise(len(rest), f"more {noun}")
    folded = f"<details><summary>{more}</summary>{bullets(rest)}</details>" if rest else ""
    return bullets(shown) + folded
