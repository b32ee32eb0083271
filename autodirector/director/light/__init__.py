"""How the scene is lit, as a render would show it."""
