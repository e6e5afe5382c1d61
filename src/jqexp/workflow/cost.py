"""The price of a plan's work, at rates measured on one core of an AMD EPYC. It is good to a factor of two or three."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from jqexp.core.work import Work
from jqexp.reconstruction.views import lineage
from jqexp.studies.base import Study
from jqexp.workflow.cache import hashed_name
from jqexp.workflow.chain import Order
from jqexp.workflow.plan import Plan
from jqexp.workflow.probe import Probe
from jqexp.workflow.store import read_jet_count


@dataclass(frozen=True)
class Rate:
    """The seconds of one job and those of each of its jets, and the bytes that a worker needs likewise."""

    seconds: float
    seconds_per_jet: float
    memory: float
    memory_per_jet: float = 0.0


_WORKER = 0.4e9
_WITH_TENSORFLOW = 1.0e9
_RATES = {
    "binned trial": Rate(0.001, 5e-8, _WORKER),
    "unbinned trial": Rate(0.005, 8e-7, _WITH_TENSORFLOW, 500),
    "table training": Rate(0.3, 3e-5, _WITH_TENSORFLOW, 1000),
    "particle training": Rate(1.0, 3e-4, _WITH_TENSORFLOW, 2000),
    "ensemble training": Rate(30.0, 3e-3, _WITH_TENSORFLOW, 4000),
}
# Seconds for each event of a view, and for each particle at each stage.
_PER_EVENT = 4e-5
_PER_READ_PARTICLE = 3e-7
_PER_STEPPED_PARTICLE = 0.6e-7
_PER_SUBTRACTED_PARTICLE = 1.8e-7
_PER_CLUSTERED_PARTICLE = 1e-6
_COUNTED_PARTS = 8


@dataclass(frozen=True)
class Cost:
    """Seconds of one core, and the most bytes that a worker needs."""

    events: int = 0
    trainings: int = 0
    seconds: float = 0.0
    memory: float = _WORKER

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.events + other.events,
            self.trainings + other.trainings,
            self.seconds + other.seconds,
            max(self.memory, other.memory),
        )


@dataclass
class Pricing:
    """Prices the jobs that a run would make, in its order. What an earlier one makes, a later one finds."""

    guesses_jets: bool = False
    _made: set[Path] = field(default_factory=set)
    _paid: set[str] = field(default_factory=set)

    def of_samples(self, plan: Plan) -> dict[str, Cost]:
        orders: dict[str, list[Order]] = {name: [] for name in plan.samples}
        for name, sample in plan.samples.items():
            for job in plan.orders(name, sample.inputs.chunks, self._made):
                for order in job:
                    orders[order.chain.name].append(order)
        probe = Probe(plan.config, plan.inputs)
        return {name: _of_orders(own, probe.multiplicities(name)) if own else Cost() for name, own in orders.items()}

    def of_study(self, plan: Plan, study: Study) -> Cost:
        # The same work on other jets, as a systematic makes them, is not the same.
        total = Cost()
        for work in study.work(partial(self._jets, plan)):
            key = work.shared and hashed_name(work.shared, *(plan.jets_key(*each) for each in work.reads))
            if key not in self._paid:
                total += _of_work(work)
            if key:
                self._paid.add(key)
        return total

    def _jets(self, plan: Plan, view: str, sample: str) -> float:
        name, half = plan.config.split_half(sample)
        planned = plan.samples[name]
        chunks = planned.inputs.chunks
        spread = chunks[:: max(len(chunks) // _COUNTED_PARTS, 1)]
        stored = [chunk for chunk in spread if planned.part(view, chunk).exists()]
        per_event = 1.0
        if stored:
            per_event = sum(read_jet_count(planned.part(view, chunk)) for chunk in stored) / sum(map(len, stored))
        else:
            self.guesses_jets = True
        return per_event * sum(map(len, chunks)) / (1 if half is None else 2)


def _of_work(work: Work) -> Cost:
    rate = _RATES[work.kind]
    return Cost(
        trainings=round(work.count) if work.is_training else 0,
        seconds=work.count * (rate.seconds + rate.seconds_per_jet * work.jets),
        memory=rate.memory + rate.memory_per_jet * work.jets,
    )


def _of_orders(orders: list[Order], particles: dict[str, float]) -> Cost:
    """`particles` is an event's mean number at each level, after the steps."""
    seconds = 0.0
    for order in orders:
        views = order.chain.views
        # Steps that add a background start from few particles.
        per_event = _PER_READ_PARTICLE * particles["truth" if order.chain.sample.steps else "detector"]
        if order.needs_steps():
            per_event += _PER_STEPPED_PARTICLE * particles["detector"]
        for name in {each for view in order.parts for each in lineage(view, views)}:
            view = views[name]
            per_event += _PER_EVENT
            if view.subtract:
                per_event += _PER_SUBTRACTED_PARTICLE * particles[view.source]
            elif view.cone is None:
                per_event += _PER_CLUSTERED_PARTICLE * particles[view.source]
        seconds += per_event * len(order.chunk)
    return Cost(events=sum(len(order.chunk) for order in orders), seconds=seconds)
