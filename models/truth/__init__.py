"""What follows from a domain's true table. Judges use it; learners never import it."""
