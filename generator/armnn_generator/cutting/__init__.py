"""Makes cases of the parts of a model, fed with the tensors that the whole model gives them."""
