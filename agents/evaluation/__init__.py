"""The ways to find out how good a policy is."""
