"""The policies of learned options: one network, with action values for each option."""
