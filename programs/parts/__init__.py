"""The parts that the builder hands to the agents, for each kind of domain."""
