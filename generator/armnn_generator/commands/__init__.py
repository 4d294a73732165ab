"""The generator's commands, a module each."""
