"""From values to scenes, and the colours and ticks that every drawing of a scene shares."""
