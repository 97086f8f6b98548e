"""The model that a run has left, to be asked and to plan with."""
