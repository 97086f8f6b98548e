"""Policies that act on what a run has stored."""
