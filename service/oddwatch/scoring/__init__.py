"""From frames to scores and events, with no I/O."""
