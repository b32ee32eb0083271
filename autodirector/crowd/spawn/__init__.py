"""Sets groups up on the first frame: goals, layouts, seats and variation. Points are x + iy."""
