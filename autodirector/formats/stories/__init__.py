"""Story files: their fields, reader and JSON Schema."""
