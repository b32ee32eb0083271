"""What happens in the scene, what is about to, and how much each actor deserves the camera."""
