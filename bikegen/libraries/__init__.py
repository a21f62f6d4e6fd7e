"""Compile a tree, compare the library with the model, and call it from Python."""
