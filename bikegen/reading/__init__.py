"""Read what users type and keep, and say what is wrong with it."""
