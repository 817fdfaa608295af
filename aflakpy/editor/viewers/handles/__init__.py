"""Value nodes that are shown in a viewer, and dragged or drawn there."""
