"""The circuit that a kernel uses for a matrix."""

from functools import cache
from random import Random

from ..errors import ensure
from ..passes.binary_matrix import BinaryMatrix
from ..passes.paar import paar
from ..passes.xor_circuit import XorCircuit


@cache
def circuit_for(matrix: BinaryMatrix) -> XorCircuit:
    circuit = paar(matrix, Random(0))
    ensure(circuit.matrix == matrix, "a circuit computes its matrix")
    return circuit
