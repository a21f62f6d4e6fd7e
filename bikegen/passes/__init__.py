"""Target-neutral passes. Each returns a plan: plain data that can be costed and checked alone."""
