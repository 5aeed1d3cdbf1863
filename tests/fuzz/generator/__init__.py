"""Writes random kernels whose results the C++ standard fixes, one for each seed.

Expressions have no side effects and are defined for all operands. Every variable is declared and
initialised at the top of its function, and every loop is bounded. So a `goto` may land anywhere,
and a kernel stays well defined when the shrinker drops or replaces any node.

The one exception is deliberate: `careless.py` writes indices and divisors that may be wrong. They
go through bounds.hpp, by which the oracle learns whether a launch must fault.
"""
