"""Sealed HDF5 files, golden files, manifests and the store that holds them."""
