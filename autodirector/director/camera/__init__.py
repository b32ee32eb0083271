"""The geometry of one camera: shot sizes, framing, placement, moves, aim and baking to keys."""
