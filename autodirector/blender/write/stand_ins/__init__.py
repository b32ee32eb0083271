"""Makes what depends on an artist's camera serve whichever camera is filming."""
