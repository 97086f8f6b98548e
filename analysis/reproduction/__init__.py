"""The study of the paper's Section 5, and a verdict on each of its claims."""
