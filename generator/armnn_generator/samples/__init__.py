"""Turns the files that users have into samples: arrays, images, sounds, flat tensors and labels."""
