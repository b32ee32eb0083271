"""Recipes, zones and a raked stand, for tests that direct a crowd."""

import numpy as np
import sets

from autodirector import api

ROWS, SEATS = 5, 12


def recipe(*groups, **top):
    usual = {"name": "Crowd", "ground": "Floor", "clips": ["idle", "walk"], "level": "instanced"}
    usual["colour_variation"] = 0  # twelve outfits take longer to build than all the rest
    tables = [{k: v for k, v in (usual | each).items() if v is not None} for each in groups]
    return {"kind": "crowd", "version": 1, "group": tables} | top


def populate(scene, **keys):
    """The tracks of one group."""
    return api.populate(scene, recipe(keys)).groups[-1]


def zone(name, half, at=(0, 0), z=0):
    obj = sets.sheet(name, *((x + at[0], y + at[1], z) for x, y in sets.square(half)))
    obj.hide_render = True
    return name


def raked_stand():
    """Instanced chairs that face -Y on steps, with an aisle and unapplied scale. Returns them."""
    stand = sets.add("Stand")
    for row in range(ROWS):
        sets.box(f"Step {row}", (0, 6 + row, 0.2 * row), (9, 1, 0.4 * row + 0.02), stand)
    across = [0.6 * (n - SEATS // 2) + (0.9 if n >= SEATS // 2 else -0.3) for n in range(SEATS)]
    spots = np.array([(x, 6.2 + row, 0.4 * row + 0.01) for row in range(ROWS) for x in across])
    chairs = sets.add("Chairs", sets.mesh("Chairs", (spots / 2).tolist(), []))
    chairs.scale, chairs.instance_type = (2, 2, 2), "VERTS"
    sets.box("Pan", (0, 0, 0.2), (0.23, 0.21, 0.03), chairs)
    sets.box("Back", (0, 0.11, 0.32), (0.23, 0.02, 0.2), chairs)
    sets.add("Centre")
    return spots
