"""From detector level back to truth level."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jqexp.corrections.arrays import omnifold

__all__ = ["omnifold"]


def __getattr__(name: str) -> Any:
    """Imported on first use, so that a config without OmniFold does not load it."""
    if name != "omnifold":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from jqexp.corrections.arrays import omnifold

    return omnifold
