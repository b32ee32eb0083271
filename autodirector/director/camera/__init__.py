"""Places, aims, checks and keys one camera."""
