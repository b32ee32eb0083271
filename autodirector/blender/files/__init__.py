"""Opens and saves .blend files, with the paths and bakes that they depend on."""
