"""What is kept for this user outside any project: settings, and the hashes of inputs."""
