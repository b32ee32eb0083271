"""File formats: readers and writers for what users write, exchange and store."""
