"""A jet's primary splittings: recluster it by Cambridge/Aachen, and undo that along the harder branch."""

from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Floats, Ints, kernel, offsets_of
from jqexp.core.jets import Jets
from jqexp.observables.reclustering import ENERGY, PHI, PT, PZ, Y, distance2, merge_history

_COLUMNS = 7


@dataclass(frozen=True)
class Declustering:
    """The splittings of all jets, one jet after another, each from its first splitting inwards.

    `z` is the softer branch's share of the two branches' pT, and `dr` their distance. `soft_pt`, `soft_rapidity` and
    `soft_phi` are the softer branch's, and `pt` and `mass` those of both together. `leaves_at` has, for each
    constituent, the splitting whose softer branch holds it; for the last one left, it is past its jet's last.
    """

    jet: Ints
    z: Floats
    dr: Floats
    soft_pt: Floats
    soft_rapidity: Floats
    soft_phi: Floats
    pt: Floats
    mass: Floats
    leaves_at: Ints
    offsets: Ints

    @classmethod
    def of(cls, jets: Jets) -> "Declustering":
        if cls not in jets.remembered:
            momenta = np.column_stack(jets.particles.four_momenta())
            table, counts, leaves_at = _decluster(jets.particles.offsets, momenta)
            z, dr, soft_pt, soft_rapidity, soft_phi, pt, mass = table.T
            jet = np.repeat(np.arange(len(jets)), counts)
            columns = jet, z, dr, soft_pt, soft_rapidity, soft_phi, pt, mass
            jets.remembered[cls] = cls(*columns, leaves_at, offsets_of(counts))
        return jets.remembered[cls]


@kernel
def _decluster(offsets: Ints, momenta: Floats) -> tuple[Floats, Ints, Ints]:
    table = np.empty((len(momenta), _COLUMNS))
    counts = np.zeros(len(offsets) - 1, np.int64)
    leaves_at = np.empty(len(momenta), np.int64)
    found = 0
    for jet in range(len(counts)):
        start = offsets[jet]
        count = offsets[jet + 1] - start
        if count == 0:
            continue
        nodes, children = merge_history(momenta[start : start + count], False)
        splitting_of_node = np.full(len(nodes), -1)
        parent = len(nodes) - 1
        while parent >= count:
            hard, soft = children[parent - count]
            if nodes[soft, PT] > nodes[hard, PT]:
                hard, soft = soft, hard
            z = nodes[soft, PT] / (nodes[soft, PT] + nodes[hard, PT])
            dr = np.sqrt(distance2(nodes[hard, Y], nodes[hard, PHI], nodes[soft, Y], nodes[soft, PHI]))
            mass = np.sqrt(max(nodes[parent, ENERGY] ** 2 - nodes[parent, PZ] ** 2 - nodes[parent, PT] ** 2, 0))
            table[found] = z, dr, nodes[soft, PT], nodes[soft, Y], nodes[soft, PHI], nodes[parent, PT], mass
            splitting_of_node[soft] = found
            found += 1
            counts[jet] += 1
            parent = hard
        splitting_of_node[parent] = found
        # A node comes after its children, so going backwards hands each softer branch's number down to its particles.
        for node in range(len(nodes) - 1, count - 1, -1):
            if splitting_of_node[node] >= 0:
                for child in children[node - count]:
                    splitting_of_node[child] = splitting_of_node[node]
        leaves_at[start : start + count] = splitting_of_node[:count]
    return table[:found], counts, leaves_at
