"""Data only: the built-in store, the default policy, and expectations for known releases."""
