"""The Direct, Shots, Events, Check, and Preview and Export panels, with their operators."""
