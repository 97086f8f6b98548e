"""Models and classifiers made of counts."""
