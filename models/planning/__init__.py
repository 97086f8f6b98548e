"""From a model to a policy over options."""
