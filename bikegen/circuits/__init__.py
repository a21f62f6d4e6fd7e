"""XOR circuits for binary matrices: the search, its ranking, and the results that ship."""

from .store import circuit_for

__all__ = ["circuit_for"]
