"""Draws the canvas and the viewers into draw lists."""
