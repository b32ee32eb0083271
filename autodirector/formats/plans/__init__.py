"""Shot plans: their fields, reader and writer, and FireBolt's XML."""
