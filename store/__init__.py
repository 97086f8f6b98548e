"""The one owner of a run's directory: its paths, formats and locks."""
