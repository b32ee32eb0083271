"""What the property tests share. With AUTODIRECTOR_THOROUGH=N, each tries N times as many cases."""

import datetime
import math
import os
from contextlib import suppress
from copy import deepcopy

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from autodirector.core.errors import UserError

THOROUGH = int(os.environ.get("AUTODIRECTOR_THOROUGH", "0"))
LETTERS = "abAZ019 _-.,:;*@#$%/\\'\"=[]{}<>&\t\n\x7fé漢😀"
ODD_TEXT = [
    *(
        "",
        " ",
        "x",
        "$x",
        "hit.end",
        "hit.end + 1e999",
        "nan",
        "-inf",
        "1e999",
        "٣",
        "²",
        "9" * 5000,
    ),
    *("none", "auto", "true", "~", "~nobody/x", "/", "..", "//", "a\0b", "\ud800", "a.blend", "#"),
    *("~\0/a.toml", "x" * 300 + ".bvh", "\ud800.toml", "a@1-2*x", "{0}", "%s"),
]
ODD_NUMBERS = [-1, 0, 1, 2, 0.5, 1e-320, 1e99, 10**400, 2**31, math.nan, math.inf, -math.inf]
ODD_VALUES = [None, True, False, datetime.date(2000, 1, 1), *ODD_NUMBERS, *ODD_TEXT]
SCRAPS = [*LETTERS, '"""', "'''", "[[", "]]", "\r", "\0", "\ufeff", "\\u", "nan", "-", "1e999", "é"]

words = st.text(LETTERS, max_size=8)
names = words.map(str.strip).filter(bool)


def seeded(cases):
    return settings(
        max_examples=cases * (THOROUGH or 1),
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def or_refused(read, *arguments):
    """What it gives, or None for a UserError. Anything else that it raises fails the test."""
    with suppress(UserError):
        return read(*arguments)
    return None


def spots(value):
    """Every (table or list, key) within it."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from spots(value[key])


def spoiled(tables, random):
    """With a few values or keys changed: to something odd, or to one from elsewhere in it."""
    tables = deepcopy(tables)
    for _ in range(random.choice((1, 1, 2, 4))):
        if not (found := list(spots(tables))):
            break
        (holder, key), (other, at) = random.choice(found), random.choice(found)
        odd, borrowed = random.choice(ODD_VALUES), deepcopy(other[at])
        value = random.choice(
            (
                odd,
                odd,
                odd,
                borrowed,
                borrowed,
                [odd],
                [odd, odd],
                {"a": odd},
                [holder[key]],
                [],
                {},
            )
        )
        how = random.randrange(8)
        if how == 0:
            del holder[key]
        elif how == 1 and isinstance(holder, dict):
            holder[random.choice((*ODD_TEXT, str(at)))] = holder.pop(key)
        elif how == 2 and isinstance(holder, dict):
            holder[str(at)] = value
        else:
            holder[key] = value
    return tables


def mangled(text, random, scraps=SCRAPS):
    """With a few stretches cut, doubled or replaced."""
    for _ in range(random.choice((1, 1, 2, 4))):
        start = random.randrange(len(text) + 1)
        stop = start + random.choice((0, 0, 1, 1, 3, 20, len(text)))
        scrap = random.choice((*scraps, text[:0], text[:0], text[start:stop] * 2))
        text = text[:start] + scrap + text[stop:]
    return text


randoms = st.randoms(use_true_random=True)
