"""A process for each node, with Reverb between them."""
