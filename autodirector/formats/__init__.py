"""Documents that users read, write and store."""
