"""Domains that offer only `reset` and `step`."""
