"""Rules: where each option works and what it does there, also in states never visited."""
