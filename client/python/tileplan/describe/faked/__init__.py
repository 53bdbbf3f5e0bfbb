"""A GPU, and the libraries of an engine's image, for an engine that has neither."""
