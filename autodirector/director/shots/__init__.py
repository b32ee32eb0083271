"""Decides which shots to try, finds scored candidate cameras for them, and shoots them."""
