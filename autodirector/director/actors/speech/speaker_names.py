"""Finds whom a strip, a channel or a cue is named for: "sq010_anna_03.wav" for CH_Anna_rig."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher

from ....model.marks import split_words

# Words of object and file names that say nothing of who it is.
FILLERS = frozenset(
    split_words(
        "ch chr char character rig rigify metarig armature arm skeleton root grp group geo geom "
        "mesh obj object ctrl control proxy main body head face hair eye eyes teeth tongue mouth "
        "hand foot feet leg legs skin cube sphere cylinder cone plane empty low high lod sk sm "
        "def the a an of and to mr mrs ms wav ogg mp flac aif aiff channel sound audio voice vo "
        "line take"
    )
)
OWN_WORD, OWN_WHOLE = 2, 3  # ranks of a match. Those with the name of a part are 0 and 1


def name_words(name: str) -> tuple[str, ...]:
    """Its words and numbers, without case, accents and leading zeros."""
    letters = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    spaced = re.sub(r"(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", "".join(letters))
    words = split_words(re.sub(r"\d+", r" \g<0> ", spaced))
    return tuple(word.lstrip("0") or "0" for word in words)


def _telling(words: Sequence[str]) -> tuple[str, ...]:
    return tuple(word for word in words if word not in FILLERS)


class SpeakerNames:
    """Looks up written names among people, each of whom has a name and then those of its parts."""

    def __init__(self, people: Mapping[int, Sequence[str]]) -> None:
        self._own = {row: names[0] for row, names in people.items()}
        # By a run of words: how good a name it is for each of those whom it may stand for.
        self._meanings: dict[tuple[str, ...], dict[int, int]] = {}
        for row, names in people.items():
            for number, words in enumerate(map(name_words, names)):
                telling = _telling(words)
                singles: list[tuple[str, ...]] = [
                    (word,) for word in telling if len(word) > 1 and not word.isdigit()
                ]
                wholes: list[tuple[str, ...]] = [telling] * any(
                    not word.isdigit() for word in telling
                )
                wholes += [words] * (not number or bool(wholes))
                wholes += [("".join(telling),)] * (len(singles) > 1)  # "maryjane"
                for rank, runs in enumerate((singles, wholes), 0 if number else OWN_WORD):
                    for run in runs:
                        ranks = self._meanings.setdefault(run, {})
                        ranks[row] = max(ranks.get(row, 0), rank)
        self._numbered = {run[:-1] for run in self._meanings if run and run[-1].isdigit()}
        self._longest = max(map(len, self._meanings), default=0)

    def find_whole(self, written: str) -> int | None:
        """The one whose own name it is, with no word more or less than matters."""
        ranks = self._meanings.get(name_words(written), {})
        rows = [row for row, rank in ranks.items() if rank == OWN_WHOLE]
        return rows[0] if len(rows) == 1 else None

    def find(self, written: str, has_line_number: bool = False) -> int | None:
        """The first who is named in it. An actor's own name counts before those of its parts."""
        words, found = name_words(written), []
        for at in range(len(words)):
            # The longest name wins, so that "Actor.001" is not taken for "Actor".
            for stop in range(min(at + self._longest, len(words)), at, -1):
                if not (ranks := self._meanings.get(run := words[at:stop])):
                    continue
                best, after = max(ranks.values()), "".join(words[stop : stop + 1])
                row, *rivals = (row for row, rank in ranks.items() if rank == best)
                if has_line_number and self._is_line_number(run, row, written):
                    continue
                is_relative = after == "s" and re.search("['\u2019]", written)  # "Anna's mother"
                is_another = not has_line_number and after.isdigit() and run in self._numbered
                if not (rivals or is_relative or is_another):
                    found.append((best < OWN_WORD, at, row))
                break
        return min(found)[2] if found else None

    def _is_line_number(self, run: tuple[str, ...], row: int, written: str) -> bool:
        """Whether "Actor_01" is the first line of "Actor", though there is an "Actor.001" too."""
        digits = re.findall(r"\d+", self._own[row])[-1:]
        is_spelt = set(digits) <= set(re.findall(r"\d+", written))
        has_namesake = OWN_WHOLE in self._meanings.get(run[:-1], {}).values()
        return run[-1].isdigit() and has_namesake and not is_spelt

    def nearest(self, written: str) -> tuple[float, str]:
        """The name that is most like it, after how alike they are from 0 to 1."""
        wanted = " ".join(name_words(written))
        likenesses = (
            (SequenceMatcher(None, wanted, " ".join(run)).ratio(), rank, self._own[row])
            for run, ranks in self._meanings.items()
            for row, rank in ranks.items()
            if rank >= OWN_WORD
        )
        likeness, _, name = max(likenesses, default=(0.0, 0, ""))
        return likeness, name
