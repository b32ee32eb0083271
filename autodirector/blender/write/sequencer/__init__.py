"""TODO: the job of this folder, in one line."""
