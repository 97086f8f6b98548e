"""Networks over features, for worlds whose feature tuples are too many to count."""
