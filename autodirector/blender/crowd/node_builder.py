"""A small builder of node trees, laid out left to right in titled frames."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import bpy

COLUMN_WIDTH, ROW_HEIGHT, MARGIN = 210, 250, 140

Socket = Any
Inputs = Sequence[Any] | Mapping[str, Any]


class NodeBuilder:
    """Adds nodes to a tree. An input is a socket to link, a value to set, or None to leave."""

    def __init__(self, tree: Any) -> None:
        self.tree = tree
        self._sections: dict[str, list[Any]] = {}
        self._current: list[Any] = []

    def section(self, title: str) -> None:
        self._current = self._sections.setdefault(title, [])

    def node(self, kind: str, inputs: Inputs = (), **settings: Any) -> Any:
        node = self.tree.nodes.new(kind)
        self._current.append(node)
        for name, value in settings.items():
            setattr(node, name, value)
        self.feed(node, inputs)
        return node

    def feed(self, node: Any, inputs: Inputs) -> None:
        sockets = [socket for socket in node.inputs if socket.enabled]
        for key, value in inputs.items() if isinstance(inputs, Mapping) else enumerate(inputs):
            socket = sockets[key] if isinstance(key, int) else node.inputs[key]
            if isinstance(value, bpy.types.NodeSocket):
                self.tree.links.new(value, socket)
            elif value is not None:
                socket.default_value = value

    def add(self, kind: str, inputs: Inputs = (), **settings: Any) -> Socket:
        """A new node's first output."""
        return next(s for s in self.node(kind, inputs, **settings).outputs if s.enabled)

    def maths(self, operation: str, *inputs: Any, label: str = "") -> Socket:
        return self.add("ShaderNodeMath", inputs, operation=operation, label=label)

    def integer(self, operation: str, *inputs: Any, label: str = "") -> Socket:
        """Integer maths, since a float cannot count a table's rows past 2^24."""
        return self.add("FunctionNodeIntegerMath", inputs, operation=operation, label=label)

    def vector(self, operation: str, *inputs: Any, label: str = "") -> Socket:
        return self.add("ShaderNodeVectorMath", inputs, operation=operation, label=label)

    def mix(self, kind: str, share: Socket, values: Sequence[Socket]) -> Socket:
        """Interpolate between two values. With no `share`, there is only one."""
        if share is None:
            return values[0]
        return self.add("ShaderNodeMix", (share, *values), data_type=kind)

    def attribute(self, name: str, kind: str) -> Socket:
        return self.add("GeometryNodeInputNamedAttribute", [name], data_type=kind, label=name)

    def geometry_of(self, obj: Any, label: str) -> Socket:
        # In "Relative" space a whole table would be copied on every frame.
        node = self.node("GeometryNodeObjectInfo", [obj], transform_space="ORIGINAL", label=label)
        return node.outputs["Geometry"]

    def sample(self, table: Socket, name: str, kind: str, row: Socket) -> Socket:
        inputs = (table, self.attribute(name, kind), row)
        return self.add("GeometryNodeSampleIndex", inputs, data_type=kind)

    def store(self, geometry: Socket, name: str, kind: str, value: Socket) -> Socket:
        inputs = (geometry, None, name, value)
        return self.add("GeometryNodeStoreNamedAttribute", inputs, data_type=kind)

    def pick(self, kind: str, index: Socket, choices: Sequence[Any]) -> Socket:
        node = self.node("GeometryNodeIndexSwitch", data_type=kind)
        while len(node.index_switch_items) < len(choices):
            node.index_switch_items.new()
        self.feed(node, (index, *choices))
        return node.outputs[0]

    def zone(self, kind: str) -> tuple[Any, Any]:
        """The two ends of a zone. Call `close` with the second after the nodes inside it."""
        start, end = self.node(f"{kind}Input"), self.tree.nodes.new(f"{kind}Output")
        start.pair_with_output(end)
        return start, end

    def close(self, end: Any, inputs: Inputs) -> None:
        self._current.append(end)
        self.feed(end, inputs)

    def arrange(self, left: float = 0, top: float = 0) -> None:
        """Position the nodes: a frame for each section, and columns by distance from the output."""
        feeds, locations = defaultdict(list), {}
        for link in self.tree.links:
            feeds[link.from_node].append(link.to_node)
        for title, nodes in self._sections.items():
            frame = self.tree.nodes.new("NodeFrame")
            frame.label, frame.select = title, False
            from_end: dict[Any, int] = {}
            for node in reversed(nodes):
                from_end[node] = 1 + max((from_end.get(n, -1) for n in feeds[node]), default=-1)
            last, filled = max(from_end.values()), defaultdict[int, int](int)
            for node in nodes:
                column = last - from_end[node]
                node.parent, node.select = frame, False
                locations[node] = left + column * COLUMN_WIDTH, top - filled[column]
                filled[column] += max(ROW_HEIGHT, 110 + 24 * sum(s.enabled for s in node.inputs))
            top -= max(filled.values()) + MARGIN
        # In one call, since setting a node's location updates the whole tree.
        flat = [x for node in self.tree.nodes for x in locations.get(node, node.location)]
        self.tree.nodes.foreach_set("location", flat)


def modifier_nodes(tree: Any) -> NodeBuilder:
    """Give a new tree the geometry input and output that a modifier needs."""
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    return NodeBuilder(tree)
