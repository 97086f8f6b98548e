"""The domains that come with tapm. Nothing outside this folder knows their rules."""
