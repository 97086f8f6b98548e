"""Settings as they are typed, and as they are resolved."""
