"""Rules over objects: one set for each skill, whichever objects it is called on."""
