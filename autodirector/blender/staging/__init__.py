"""A story in the scene: its cast and set, its keys, and the record by which it is cleared."""
