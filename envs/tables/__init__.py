"""Domains whose table is known: reading it, solving options on it, and executing them."""
