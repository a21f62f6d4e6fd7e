"""Time libraries and kernels on this machine."""
