"""Reads the files that users have: arrays, images, sounds, flat tensors and labels."""
