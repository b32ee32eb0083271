"""Ray and occlusion queries: what a segment hits, and how far a point is from everything."""
