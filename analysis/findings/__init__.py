"""What holds a run back. Each finding is a sentence: its evidence, a colon, and what to try."""
