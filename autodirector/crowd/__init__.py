"""Rule-based agents: where they start, where they go, and which motion carries them."""
