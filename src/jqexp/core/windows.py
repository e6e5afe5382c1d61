"""Ranges and edges, as a config gives them."""

from itertools import pairwise
from typing import Annotated

from pydantic import AfterValidator, Field


def _ordered(edges: tuple[float, ...]) -> tuple[float, ...]:
    if any(low >= high for low, high in pairwise(edges)):
        raise ValueError("give the window as [low, high], with low below high")
    return edges


def _increasing(edges: list[float]) -> list[float]:
    if any(low >= high for low, high in pairwise(edges)):
        raise ValueError("bin edges must increase")
    return edges


Window = Annotated[tuple[float, float], AfterValidator(_ordered)]
WindowEdges = Annotated[tuple[float, ...], Field(min_length=2, max_length=21), AfterValidator(_ordered)]
BinEdges = Annotated[list[float], Field(min_length=2, max_length=101), AfterValidator(_increasing)]
