"""From what the learner knows to a policy for each planning set."""
