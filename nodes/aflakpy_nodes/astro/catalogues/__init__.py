"""Tables of objects on the sky."""
