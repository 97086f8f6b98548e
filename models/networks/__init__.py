"""Models and classifiers in Haiku, and what trains them."""
