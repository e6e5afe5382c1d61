"""From detector level back to truth level."""

from jqexp.corrections.arrays import omnifold

__all__ = ["omnifold"]
