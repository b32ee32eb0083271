"""What every layer uses: errors, progress, field schemas, limits, behaviour trees, safe writes."""
