"""Users' own models: reading them, feeding them, and cutting them into one-operator cases."""
