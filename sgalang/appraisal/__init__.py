"""What funders and agencies ask for: a best guess, a tornado, sweeps, and groups of inputs."""
