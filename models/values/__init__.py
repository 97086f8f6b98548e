"""Value learners: from counts to the value of each tried pair."""
