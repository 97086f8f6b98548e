"""What follows from a domain's true table. Evaluations use it; learners never import it."""
