"""Embedding into real background events."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Protocol

import numpy as np
from pydantic import Field, PositiveFloat

from jqexp.core.arrays import Array, Floats, Ids, Ints
from jqexp.core.errors import InputError
from jqexp.core.events import Events, require_known
from jqexp.core.particles import Particles
from jqexp.core.streams import SLICES, key, mix, slice_of, uniform
from jqexp.simulation.base import Step, StepContext

Binning = PositiveFloat | Annotated[list[float], Field(min_length=2)] | Literal["exact"]
DEFAULT_MATCH: dict[str, Binning] = {"centrality": 5.0, "vz": 2.0}
# Of background events that lack a matched scalar. No event is embedded into them.
_NO_CLASS = np.iinfo(np.int64).min


class Part(Protocol):
    def load(self) -> Any:
        """The part's `Particles`, mapped into memory rather than read."""


@dataclass(frozen=True)
class Catalogue:
    """A sample's selected events without their particles. Event i is row `row[i]` of part `part[i]`."""

    id: Ids
    group: Ids
    weight: Floats
    part: Ints
    row: Ints
    scalars: dict[str, Array]

    def take(self, index: Ints) -> "Catalogue":
        scalars = {name: values[index] for name, values in self.scalars.items()}
        return Catalogue(
            self.id[index], self.group[index], self.weight[index], self.part[index], self.row[index], scalars
        )

    @staticmethod
    def concatenate(parts: Sequence["Catalogue"]) -> "Catalogue":
        def joined(name: str) -> Array:
            return np.concatenate([getattr(part, name) for part in parts])

        scalars = {name: np.concatenate([part.scalars[name] for part in parts]) for name in parts[0].scalars}
        return Catalogue(joined("id"), joined("group"), joined("weight"), joined("part"), joined("row"), scalars)


def _bin_numbers(values: Array, binning: Binning) -> Ints:
    is_missing = np.isnan(values)
    known = np.where(is_missing, 0, values)
    if binning == "exact":
        numbers = known.astype(np.int64)
    elif isinstance(binning, list):
        numbers = np.digitize(known, binning)
    else:
        numbers = np.floor(known / binning).astype(np.int64)
    return np.where(is_missing, _NO_CLASS, numbers)


def classes_of(scalars: Mapping[str, Array], match: Mapping[str, Binning], count: int) -> Ids:
    """A number for each event's class, ending in room for its slice."""
    classes = np.zeros(count, np.uint64)
    for name, binning in match.items():
        classes = mix(_bin_numbers(scalars[name], binning), classes)
    return (classes >> np.uint64(8)) * np.uint64(SLICES)


@dataclass(frozen=True)
class Pool:
    """Background events sorted by `cells`, their class plus their slice, with their cumulative weight.

    `followed` lends its scalars to events that lack them.
    """

    events: Catalogue
    cells: Ids
    cumulative: Floats
    parts: Sequence[Part]
    match: dict[str, Binning]
    followed: Catalogue | None

    @classmethod
    def of(
        cls, events: Catalogue, parts: Sequence[Part], match: dict[str, Binning], followed: Catalogue | None, seed: int
    ) -> "Pool":
        if (events.weight <= 0).any():
            raise InputError("background events need positive weights")
        cells = classes_of(events.scalars, match, len(events.id)) + slice_of(events.group, seed).astype(np.uint64)
        # By id within a cell, so that the order owes nothing to the chunks.
        order = np.lexsort((events.id, cells))
        events = events.take(order)
        return cls(events, cells[order], np.concatenate([[0], np.cumsum(events.weight)]), parts, match, followed)

    def ranges(self, scalars: Mapping[str, Array], slices: Ints) -> tuple[Ints, Ints]:
        """Each event's candidates: those of its class and its slice, or else of its class."""
        for name in self.match:
            require_known(scalars[name], name)
        classes = classes_of(scalars, self.match, len(slices))
        start, stop = (np.searchsorted(self.cells, classes + np.uint64(edge)) for edge in (0, SLICES))
        for lacking in np.flatnonzero(start == stop):
            values = ", ".join(f"{name} = {scalars[name][lacking]:g}" for name in self.match)
            raise InputError(f"no background event matches {values or 'at all'}; widen 'match', or select fewer events")
        first, last = (np.searchsorted(self.cells, classes + slices.astype(np.uint64), s) for s in ("left", "right"))
        return np.where(first < last, first, start), np.where(first < last, last, stop)

    def particles(self, chosen: Catalogue) -> Particles:
        rows = [
            self.parts[part].load().take(np.array([row])) for part, row in zip(chosen.part, chosen.row, strict=True)
        ]
        stored = Particles.concatenate(rows)
        return Particles.of(stored.counts, **stored.columns() | {"background": True})


def _pick(cumulative: Floats, start: Ints | int, stop: Ints | int, groups: Ids, salt: int) -> Ints:
    """A weighted choice in each range, decided by the event's group."""
    chance = uniform(groups, salt)
    target = cumulative[start] + chance * (cumulative[stop] - cumulative[start])
    return np.clip(np.searchsorted(cumulative, target, side="right") - 1, start, np.asarray(stop) - 1)


class FromPool(Step):
    """A step that draws events from another sample, the pool."""

    match: dict[str, Binning] | None = None
    """The scalars in which the drawn event must be of the same class, each with a bin width, a list of bin edges, or
    `exact` for a whole number such as a run. Null matches `centrality` (width 5) and `vz` (width 2) where they are
    known.
    """
    veto_pt: PositiveFloat | None = 60.0
    """Events with a jet above this pT in GeV, after constituent subtraction, are never drawn. Null vetoes none."""

    @property
    @abstractmethod
    def pool(self) -> str:
        """The sample that it draws from."""


class Embed(FromPool):
    """Overlays each event with a background event that is drawn from another sample."""

    type: Literal["embed"] = "embed"
    into: str
    """The name of the sample that supplies the background events, such as minimum-bias data."""
    follow: str | None = None
    """The name of the sample from which centrality, and any matched scalar that this sample lacks, is drawn. Null means
    the class that this one is compared with.
    """

    @property
    def pool(self) -> str:
        return self.into

    def __call__(self, events: Events, context: StepContext) -> Events:
        """Events that share a background become one group, and so share a fold and a bootstrap draw.

        The choice ignores the sample's name: one hard event then meets one background in every sample.
        """
        if len(events) == 0:
            return events
        pool: Pool = context.pools[context.step].load()
        scalars = events.scalars
        if pool.followed:
            cumulative = np.concatenate([[0], np.cumsum(np.maximum(pool.followed.weight, 0))])
            lent = pool.followed.take(
                _pick(cumulative, 0, len(cumulative) - 1, events.group, key(context.seed, "follow"))
            )
            scalars = lent.scalars | scalars | {k: v for k, v in lent.scalars.items() if k == "centrality"}
        start, stop = pool.ranges(scalars, slice_of(events.group, context.seed))
        chosen = pool.events.take(_pick(pool.cumulative, start, stop, events.group, key(context.seed, self.into)))
        detector = events.detector.overlay(pool.particles(chosen))
        scalars = events.scalars | chosen.scalars
        return replace(events, group=chosen.group, scalars=scalars, own_scalars=events.scalars, detector=detector)


class Mix(FromPool):
    """Draws two events of another sample for each event, for the views with `background_from: mixed_events`."""

    type: Literal["mix"] = "mix"
    others: str = Field(alias="with")
    """The name of the sample to draw them from, such as minimum-bias data."""

    @property
    def pool(self) -> str:
        return self.others

    def __call__(self, events: Events, context: StepContext) -> Events:
        if len(events) == 0:
            return replace(events, mixed_with=(events.detector, events.detector))
        pool: Pool = context.pools[context.step].load()
        start, stop = pool.ranges(events.scalars, slice_of(events.group, context.seed))
        drawn = []
        for number in range(2):
            chosen = _pick(pool.cumulative, start, stop, events.id, key(context.seed, "mix", number))
            drawn.append(pool.particles(pool.events.take(chosen)))
        return replace(events, mixed_with=tuple(drawn))
