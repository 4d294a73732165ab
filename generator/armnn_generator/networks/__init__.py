"""A model that was made elsewhere: its graph, and what the oracles say of its operators."""
