"""Generated content, as arrays: the built-in figure, creatures and scenery."""
