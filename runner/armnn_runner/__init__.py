"""The board side: runs goldens on a target, and judges, compares and reports the runs."""
