"""Which jets of an embedded event are its own, and which the background event brought along."""

from dataclasses import replace

import numpy as np

from jqexp.core.arrays import Floats, Ints, Mask
from jqexp.core.jets import Jets
from jqexp.core.particles import Particles
from jqexp.core.streams import key, uniform
from jqexp.reconstruction.clustering import cones
from jqexp.reconstruction.fragments import BackgroundProbability

# The scalars of a jet that is clustered at detector level. Its cones have the same, so all their views select alike.
LEADING_PT = "anchor_leading_pt"
ANCHOR_RHO = "anchor_rho"
# In an embedded sample it also has these.
PT_BEFORE_EMBEDDING = "pt_before_embedding"
IS_OWN = "is_own"
ORIGIN_SCALARS = (LEADING_PT, ANCHOR_RHO, PT_BEFORE_EMBEDDING, IS_OWN)

LEAST_OWN_PT = 5.0
"""In GeV. A jet with this much from one scattering is that scattering's, and is not combinatorial."""
# In GeV. A harder particle comes from a jet and not from the soft background: ALICE's leading-track cuts end here.
_HARD_PT = 7.0


def own_pt(jets: Jets) -> Floats:
    """Return the summed pT of the constituents that are not from a background."""
    return jets.particles.sum(jets.particles.pt * ~jets.particles.background)


def is_own(jets: Jets, is_led_by_fragment: Mask | bool = False) -> Mask:
    """Return whether a jet is the embedded event's, and not one that the background event brought along.

    A minimum-bias event holds jets. In the data they are signal like any other, so they are no fakes, and must not
    get the weight of the event that is embedded. Where two jets overlap, the result is that of the one with the
    hardest constituent, and the other is lost. So each measured jet belongs to one true jet, as in the data.

    The background's hardest constituent is a jet's if it is hard, or if the jet `is_led_by_fragment`.
    """
    particles = jets.particles
    hardest_own = particles.max(particles.pt * ~particles.background)
    hardest_other = particles.max(particles.pt * particles.background)
    is_led_by_other = (hardest_other > hardest_own) & ((hardest_other > _HARD_PT) | is_led_by_fragment)
    return ~is_led_by_other & (own_pt(jets) >= np.minimum(LEAST_OWN_PT, jets.pt / 2))


def with_origin(jets: Jets) -> Jets:
    """Return clustered jets with the scalars that every one at detector level has."""
    return replace(
        jets, scalars=jets.scalars | {LEADING_PT: jets.particles.max(jets.particles.pt), ANCHOR_RHO: jets.rho}
    )


def with_owner(jets: Jets, event: Ints, own: Particles, pool: Particles, probability: BackgroundProbability) -> Jets:
    """Return embedded jets with their two more scalars. `own` and `pool` are the two events' unsubtracted particles.

    Whether the pool's hardest constituent is a fragment is drawn at random, by its `probability` of being background.
    Otherwise the overlap of two jets without a hard track would count for both of them.
    """
    of_pool = jets.particles.select(jets.particles.background)
    with_pool = np.flatnonzero(of_pool.counts)
    hardest = np.lexsort((-of_pool.pt, of_pool.row))[of_pool.offsets[with_pool]]
    chance = probability(pool, event[with_pool], of_pool.rapidity[hardest], of_pool.phi[hardest])
    is_led_by_fragment = np.zeros(len(jets), bool)
    is_led_by_fragment[with_pool] = uniform(jets.event[with_pool], key("fragment")) >= chance
    before = cones(own, event, jets.rapidity, jets.phi, jets.radius.max(initial=0))
    scalars = {IS_OWN: is_own(jets, is_led_by_fragment), PT_BEFORE_EMBEDDING: before.sum(before.pt)}
    return replace(jets, scalars=jets.scalars | scalars)


def is_from_own_event(jets: Jets) -> Mask:
    """Return what was decided for each jet or its anchor. Only an embedded detector level has jets of other events."""
    return jets.scalars.get(IS_OWN, np.ones(len(jets), bool))


def is_without_hard_track(jets: Jets) -> Mask:
    """Return whether a jet of a mixed event is combinatorial. One with a hard track stands for a hard jet."""
    return jets.scalars[LEADING_PT] <= _HARD_PT
