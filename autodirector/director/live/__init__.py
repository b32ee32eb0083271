"""Live mode: directs from the past and from predictions, and never reads a later frame."""
