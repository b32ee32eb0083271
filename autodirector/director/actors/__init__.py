"""Who is in the scene: their objects, bounds, heads, motion and importance."""
