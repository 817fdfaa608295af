"""The side panels and the start screen, and where each panel is docked."""
