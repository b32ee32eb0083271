"""Loads characters, clips and models from files or the scene, and bakes clips onto rigs."""
