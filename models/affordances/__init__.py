"""Where options complete an intent, and when a pruned pair comes back."""
