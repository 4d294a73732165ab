"""Plans and reviews a new version of a store."""
