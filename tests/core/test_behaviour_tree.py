"""Parsing and running behaviour trees."""

import tomllib

import numpy as np
import pytest

from autodirector.core.behaviour_tree import TreeRunner
from autodirector.formats.behaviour_trees import TreeReader


def read(text):
    trees = tomllib.loads(text)
    reader = TreeReader("act", "tree", "abcd", ("x", "y"), trees)
    return reader.named("main", "tree"), reader.faults


def play(text, xs):
    """What one agent does on each one-second tick, as letters."""
    tree, faults = read(text)
    assert not faults
    runner = TreeRunner(tree, 1)
    ticks = (runner.step({"x": np.array([x])}, 1) for x in xs)
    return " ".join("".join(action.name for action in actions) or "-" for actions in ticks)


A_THEN_B = '{ sequence = [{ timer = 2, do = { act = "a" } }, { timer = 1, do = { act = "b" } }] }'


def test_a_loop_repeats_a_sequence_with_no_gap():
    assert play(f"main.loop = {A_THEN_B}", [0] * 7) == "a a b a a b a"


def test_a_selector_takes_the_first_child_that_does_not_fail():
    tree = 'main.selector = [{ sequence = [{ condition = "x" }, { act = "a" }] }, { act = "b" }]'
    assert play(tree, [0, 1, 0]) == "b a a"  # a condition is tested once, an assert all the time


def test_a_failed_assert_gives_way_at_once_and_the_branch_starts_afresh():
    guarded = f'{{ parallel = [{{ assert = "x < 3" }}, {{ loop = {A_THEN_B} }}] }}'
    tree = f'main.selector = [{guarded}, {{ act = "c" }}]'
    assert play(tree, [2, 3, 2, 2, 2]) == "a c a a b"


def test_a_parallel_runs_its_children_together_and_ends_with_the_last():
    both = '{ parallel = [{ timer = 1, do = { act = "a" } }, { timer = 2, do = { act = "b" } }] }'
    assert play(f'main.sequence = [{both}, {{ act = "c" }}]', [0] * 4) == "ab b c c"


def test_a_parallel_that_fails_withdraws_its_actions():
    assert play('main.parallel = [{ act = "a" }, { assert = "not x" }]', [0, 1]) == "a -"


def test_a_counter_allows_only_so_many_runs():
    twice = '{ counter = 2, do = { parallel = [{ assert = "x" }, { act = "a" }] } }'
    tree = f'main.selector = [{{ parallel = [{{ assert = "x" }}, {twice}] }}, {{ act = "b" }}]'
    assert play(tree, [1, 1, 0, 1, 0, 1]) == "a a b a b b"


def test_each_agent_keeps_its_own_place_in_the_tree():
    tree, _ = read(f'main.parallel = [{{ assert = "x" }}, {{ loop = {A_THEN_B} }}]')
    runner = TreeRunner(tree, 3)
    for xs in ([1, 0, 0], [1, 1, 0], [1, 1, 0]):
        actions = runner.step({"x": np.array(xs)}, 1)
    assert {a.name: a.agents.tolist() for a in actions} == {
        "a": [False, True, False],
        "b": [True, False, False],
    }


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('main.selecter = [{ act = "a" }]', "Did you mean 'selector'"),
        ('main.act = "z"', "unknown act 'z'"),
        ('main.assert = "x >> 1"', "cannot read"),
        ('main.assert = "speed"', "unknown fact 'speed'"),
        ('main.tree = "main"', "contains itself"),
        ("main.timer = 2", "needs a node under 'do'"),
        ("main.sequence = []", "one or more"),
        ('main = { act = "a", wait = true }', "exactly one"),
        ('main.sequence = ["a"]', "tree.main.sequence[1]"),
        ("main = " + "{ loop = " * 60 + "{ wait = true }" + " }" * 60, "40 levels"),
    ],
)
def test_a_bad_tree_names_its_fault(text, words):
    assert words in "\n".join(read(text)[1])
