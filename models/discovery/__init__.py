"""Finding features and intents in the steps that were collected."""
