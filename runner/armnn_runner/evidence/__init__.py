"""The signed record of a sign-off: packing it, and checking it later. Not part of a bundle."""
