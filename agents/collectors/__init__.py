"""The ways in which an actor comes by transitions."""
