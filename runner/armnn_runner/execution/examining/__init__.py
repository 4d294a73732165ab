"""Gets the whole record of a case: its plain run, and each further look that it needs."""
