"""Records stored on scenes, and the merge that keeps the artist's edits to generated data."""
