"""Gets records from a target: one for each case and backend that a request names."""
