"""The one camera evaluator: named cost terms, visibility, shortlists and per-frame review."""
