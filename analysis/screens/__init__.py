"""What a terminal shows, and episodes as animations."""
