"""From a sampled scene to a take: who the actors are, and what their bodies do."""
