"""What a run observed, and the files that keep it."""
