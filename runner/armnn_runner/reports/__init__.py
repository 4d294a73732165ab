"""Reports of a run and of a comparison, a module for each format."""
