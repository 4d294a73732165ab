"""The page that says what the built-in cases cover."""
