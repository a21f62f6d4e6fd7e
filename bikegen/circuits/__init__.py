"""XOR circuits for binary matrices: the search, its ranking, and the results that ship.

Kernels import only `circuit_for`, which knows no target and needs no compiler.
"""

from .store import circuit_for

__all__ = ["circuit_for"]
