"""What the user states: the drift, the noise, the start, and the space that the law lives in."""
