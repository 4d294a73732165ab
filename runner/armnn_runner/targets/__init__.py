"""What a target is, and how it is found, reached and installed."""
