"""What cases are declared with: the builder, the declarations and the evaluation of oracles."""
