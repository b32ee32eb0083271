"""Keeps an actor out of the picture on some frames, and reveals it after them."""
