"""N-subjettiness (arXiv:1011.2268) with exclusive kT axes: sum(z min(dR)^beta)."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from jqexp.core.arrays import Floats, Ints, kernel, ratio
from jqexp.core.jets import Jets
from jqexp.observables.base import Basis, Observable
from jqexp.observables.conventions import Shares
from jqexp.observables.reclustering import PHI, PT, Y, distance2, merge_history

if TYPE_CHECKING:
    import pandas as pd

# The clustering is most of the work, and the first few N share it.
_TOGETHER = 5


def _sums(jets: Jets, wanted: Sequence[tuple[int, float]]) -> Floats:
    """Jets x the wanted (N, beta) of sum(pT min(dR)^beta), from one clustering. Zero with N or fewer particles."""
    axes, betas = (np.array(column) for column in zip(*wanted, strict=True))
    order = np.argsort(axes, kind="stable")
    sums = np.zeros((len(jets), len(wanted)))
    momenta = np.column_stack(jets.particles.four_momenta())
    _fill(jets.particles.offsets, momenta, axes, betas.astype(np.float64), order, sums)
    return sums


@kernel
def _fill(offsets: Ints, momenta: Floats, axes: Ints, betas: Floats, order: Ints, sums: Floats) -> None:
    for jet in range(len(offsets) - 1):
        count = offsets[jet + 1] - offsets[jet]
        if count < 2:
            continue
        nodes, children = merge_history(momenta[offsets[jet] : offsets[jet + 1]], True)
        pt, y, phi = nodes[:count, PT].copy(), nodes[:count, Y].copy(), nodes[:count, PHI].copy()
        # Undoing the last merging turns N axes into N + 1.
        current, gap, found = np.full(count, 2 * count - 2), np.empty(count), 0
        for column in order:
            if axes[column] >= count:
                break
            if axes[column] > found:
                for n in range(max(found, 1), axes[column]):
                    undone = 2 * count - 1 - n
                    current[np.argmax(current[:n])], current[n] = children[undone - count]
                found = axes[column]
                gap[:] = np.inf
                for axis in current[:found]:
                    axis_y, axis_phi = nodes[axis, Y], nodes[axis, PHI]
                    for i in range(count):
                        gap[i] = min(gap[i], distance2(y[i], phi[i], axis_y, axis_phi))
            sums[jet, column] = _moment(pt, gap, betas[column])


@kernel
def _moment(pt: Floats, gap: Floats, beta: float) -> float:
    """sum(pT dR^beta) from dR^2. Roots are several times as fast as a general power."""
    total = 0.0
    for i in range(len(pt)):
        if beta == 2:
            total += pt[i] * gap[i]
        elif beta == 1:
            total += pt[i] * np.sqrt(gap[i])
        else:
            total += pt[i] * (np.sqrt(np.sqrt(gap[i])) if beta == 0.5 else gap[i] ** (beta / 2))
    return total


def _symbol(n: int, beta: float) -> str:
    return rf"\tau_{{{n}}}^{{({beta:g})}}"


class Tau(Shares, Observable):
    """One N-subjettiness (arXiv:1011.2268): sum(z min(dR)^beta), to the nearest of N exclusive kT axes."""

    type: Literal["tau"] = "tau"
    n: Annotated[int, Field(ge=1, le=200)] = 1
    """The number N of axes. A jet of N or fewer constituents gives 0."""
    beta: PositiveFloat = 1.0
    """The exponent of the distance dR, which is not divided by R."""

    def is_irc_safe(self) -> bool:
        return True

    def symbols(self) -> list[str]:
        return [_symbol(self.n, self.beta)]

    def __call__(self, jets: Jets) -> Floats:
        if self.n > _TOGETHER:
            return ratio(_sums(jets, [(self.n, self.beta)])[:, 0], self.reference_pt(jets))
        key = "taus", self.beta
        if key not in jets.remembered:
            jets.remembered[key] = _sums(jets, [(n, self.beta) for n in range(1, _TOGETHER + 1)])
        return ratio(jets.remembered[key][:, self.n - 1], self.reference_pt(jets))


class NSubjettiness(Shares, Basis):
    """The basis of N-subjettiness observables that spans m-body phase space (arXiv:1704.08249)."""

    type: Literal["nsubjettiness"] = "nsubjettiness"
    floor: ClassVar[float] = 1e-4
    m: Annotated[int, Field(ge=2, le=50)] = 15
    """The number of bodies. There are 3m - 4 columns, with N up to m - 1 and beta 0.5, 1 and 2, named as
    `tau_2_b0p5`.
    """

    def _members(self) -> dict[str, tuple[int, float]]:
        members = [(n, beta) for n in range(1, self.m) for beta in (0.5, 1, 2) if (n, beta) != (self.m - 1, 0.5)]
        return {f"tau_{n}_b{beta:g}".replace(".", "p"): (n, beta) for n, beta in members}

    def columns(self) -> list[str]:
        return list(self._members())

    def is_irc_safe(self) -> bool:
        return True

    def symbols(self) -> list[str]:
        return [_symbol(*member) for member in self._members().values()]

    def only(self, columns: Sequence[str], jets: Jets) -> Floats:
        members = self._members()
        return ratio(_sums(jets, [members[column] for column in columns]), self.reference_pt(jets)[:, None])


def nsubjettiness(jets: Any, m: int = 30) -> "pd.DataFrame":
    """The 3m - 4 basis of awkward jets x particles x {pt, eta, phi[, mass]}."""
    return NSubjettiness(m=m).frame(jets)
