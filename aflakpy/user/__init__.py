"""What is kept for this user outside any project: services' answers, and the hashes of inputs."""
