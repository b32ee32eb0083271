"""Low-poly scenery from simple solids: props, buildings, ground and the town square."""
