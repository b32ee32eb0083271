"""Random edits, drawn from Blender's own property lists, and a check that each one survives."""

import random
from dataclasses import dataclass

import bpy

# Interface state and derived values, which nobody would call work; and what breaks the scene.
NOT_WORK = {
    *("name", "tag", "use_extra_user", "is_runtime_data", "dimensions", "use_tweak_mode"),
    *("matrix_world", "matrix_local", "matrix_basis", "matrix", "data_path", "array_index"),
    *("color_mode", "angle", "angle_x", "angle_y", "show_expanded", "is_valid", "id_root"),
    *("parent_type", "parent_bone", "frame_start", "frame_end", "use_nodes", "is_active"),
    *("action_slot_handle", "last_slot_identifier", "action_slot_handle_tweak_storage"),
}
NOT_WORK_PREFIXES = ("select", "active", "texspace", "paint_", "auto_texspace", "persistent_uid")


@dataclass
class Edit:
    block: str  # its type
    name: str
    path: str
    value: object

    def holders(self):
        """The data-blocks that have the edit: the one that was edited, or one kept aside."""
        blocks = (b for b in bpy.data.user_map() if b.id_type == self.block)
        return [b for b in blocks if b.users and _read(b, self.path) == self.value]

    def survives(self):
        stem = self.name.removesuffix("Action").removesuffix("Focus")
        return any(block.name.startswith(stem) for block in self.holders())


def _plain(value):
    return tuple(value) if hasattr(value, "__len__") and not isinstance(value, str) else value


def _read(block, path):
    try:
        if path.startswith("curve "):
            _, number, rest = path.split(" ")
            return _plain(curves_in(block)[int(number)].path_resolve(rest))
        return _plain(block.path_resolve(path))
    except (ValueError, IndexError):
        return None


def curves_in(action):
    if getattr(action, "layers", None):
        return list(action.layers[0].strips[0].channelbags[0].fcurves)
    return list(action.fcurves)


def _structs(block):
    """The block and some structs inside it, each with the start of its paths."""
    found = [("", block)]
    for name in ("dof", "stereo", "display", "lineart", "animation_data"):
        if inner := getattr(block, name, None):
            found.append((f"{name}.", inner))
    found += [(f'modifiers["{m.name}"].', m) for m in getattr(block, "modifiers", ())]
    if getattr(block, "pose", None):
        found += [(f'pose.bones["{bone.name}"].', bone) for bone in block.pose.bones[:2]]
    if isinstance(block, bpy.types.Action):
        found = found[:1]
        for number, curve in enumerate(curves_in(block)[:6]):
            found.append((f"curve {number} ", curve))
            found += [(f"curve {number} modifiers[0].", each) for each in curve.modifiers[:1]]
    return found


def _keyed(block):
    animation = getattr(block, "animation_data", None)
    return (
        {c.data_path for c in curves_in(animation.action)} if animation and animation.action else ()
    )


def _another(prop, value, chance):
    if prop.type == "BOOLEAN":
        return not value
    if prop.type == "ENUM":
        return chance.choice([each.identifier for each in prop.enum_items] or [value])
    if prop.type == "INT":
        return value + 1
    return value + chance.uniform(0.01, 0.2)


def edit_at_random(block, chance: random.Random):
    """Change one number, switch or choice; or add a custom property."""
    for _ in range(50 * (chance.random() > 0.1)):
        start, struct = chance.choice(_structs(block))
        prop = chance.choice(list(struct.bl_rna.properties))
        name = prop.identifier
        if (
            prop.type not in ("BOOLEAN", "INT", "FLOAT", "ENUM")
            or prop.is_readonly
            or prop.is_enum_flag
            or getattr(prop, "is_deprecated", False)
            or name in NOT_WORK
            or name.startswith(NOT_WORK_PREFIXES)
            or start + name in _keyed(block)
            or (start.startswith("curve") and name == "color")
            or getattr(prop, "array_length", 0) > 4
        ):
            continue
        was = _plain(getattr(struct, name))
        new = [_another(prop, each, chance) for each in was] if type(was) is tuple else None
        try:
            setattr(struct, name, new or _another(prop, was, chance))
        except (TypeError, AttributeError, RuntimeError):  # not open to this kind of data
            continue
        if (now := _read(block, start + name)) != was:
            return Edit(block.id_type, block.name, start + name, now)
    block[key := f"note {chance.randrange(10**6)}"] = 7
    return Edit(block.id_type, block.name, f'["{key}"]', 7)


def edit_some(blocks, count, chance):
    """One edit to each of some blocks."""
    blocks = sorted(blocks, key=lambda block: (block.id_type, block.name))
    return [
        edit_at_random(block, chance) for block in chance.sample(blocks, min(count, len(blocks)))
    ]
