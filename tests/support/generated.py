"""A tiny story and a tiny crowd, for tests that make them again and again."""


def story(to=(2, 0), shirt="#aa3030", ben=True):
    actors = {"Anna": {"at": [0, 0], "look": {"shirt": shirt}}} | (
        {"Ben": {"at": [0, 2]}} if ben else {}
    )
    action = {"actor": "Anna", "do": "walk_to", "to": list(to), "start": 0, "duration": 2}
    return {"kind": "story", "version": 1, "actors": actors, "action": [action]}


def recipe(seed=1, **more):
    group = {"name": "Fans", "count": 3, "behaviour": "stand", "ground": "Yard", "heroes": 1}
    return {"kind": "crowd", "version": 1, "seed": seed, "group": [group | more]}
