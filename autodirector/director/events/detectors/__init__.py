"""Rules that find events in motion. `../detection.py` lists them in the order that they run."""
