"""Filming as a broadcast does: from the past and the predictions, and never from the future."""
