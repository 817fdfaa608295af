"""What a running node stands on: errors, its context, blocks, memory and compiled loops."""
