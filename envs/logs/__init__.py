"""Logs of tries, as domains that have no simulator.

`sheet` reads CSV and `lines` JSON Lines, each into the `Tries` of `tries`. `domain` makes a `Log`
of those, and `writing` puts a run's own tries into the same two forms.
"""
