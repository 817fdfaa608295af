"""The viewers: what each shows, and the handles that bind it to value nodes."""
