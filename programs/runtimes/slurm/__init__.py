"""The Launchpad program as a Slurm job."""
