"""Exploration bonuses: how much a further try of each option is worth."""
