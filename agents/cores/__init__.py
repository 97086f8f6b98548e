"""What the learner does with a block, and what it tells the others of the result."""
