"""Catching classes whose generators disagree on which particles are stable."""

from collections import Counter
from itertools import permutations

import numpy as np

from jqexp.config.load import blamed_on
from jqexp.core.errors import InputError
from jqexp.workflow.plan import Plan, SamplePlan

# The species that one generator's settings leave stable and another's decay.
DECAYING = {
    111: "pi0",
    221: "eta",
    310: "K0S",
    130: "K0L",
    311: "K0",
    321: "K+",
    13: "muon",
    15: "tau",
    3122: "Lambda",
    3112: "Sigma-",
    3212: "Sigma0",
    3222: "Sigma+",
    3312: "Xi-",
    3322: "Xi0",
    3334: "Omega-",
    411: "D+",
    421: "D0",
    431: "Ds+",
    4122: "Lambda_c+",
    511: "B0",
    521: "B+",
}
_PARTICLES_TO_COUNT = 200_000
_LEAST_SHARE = 0.002
_LEAST_EXPECTED = 50
# Quenching moves a species' share by tens of percent; a decay removes all but stragglers.
_SUPPRESSION = 0.1


def _species(sample: SamplePlan, level: str) -> Counter[int]:
    """From the start of chunks spread over the sample."""
    counts: Counter[int] = Counter()
    chunks = sample.inputs.chunks
    for chunk in chunks[:: max(len(chunks) // 4, 1)]:
        if counts.total() < _PARTICLES_TO_COUNT and (read := sample.chain.read(chunk)):
            codes, numbers = np.unique(np.abs(getattr(read[0], level).pid), return_counts=True)
            counts.update(dict(zip(codes.tolist(), numbers.tolist(), strict=True)))
    return counts


def check_species(plan: Plan) -> None:
    """Raise if two classes of a study carry pid, and a species is stable in one and decayed in the other."""
    counted: dict[tuple[str, str], Counter[int]] = {}
    for study_name, study in plan.config.studies.items():
        samples = {
            name: plan.samples[name] for name in sorted({plan.config.split_half(each)[0] for each in study.classes})
        }
        for first, second in permutations(samples, 2):
            fields = [samples[name].chain.sample.reader.collection_fields() for name in (first, second)]
            levels = [level for level in ("truth", "detector") if all("pid" in each.get(level, ()) for each in fields)]
            for name in (first, second) if levels else ():
                if (name, levels[0]) not in counted:
                    counted[name, levels[0]] = _species(samples[name], levels[0])
            if levels:
                with blamed_on(plan.source, "studies", study_name):
                    pair = {name: counted[name, levels[0]] for name in (first, second)}
                    _compare(pair, {abs(code) for code in study.intended_species})


def _compare(pair: dict[str, Counter[int]], intended: set[int]) -> None:
    (stable_in, present), (decayed_in, other) = pair.items()
    shares = {code: present[code] / max(present.total(), 1) for code in DECAYING if code not in intended}
    odd = [
        code
        for code, share in shares.items()
        if share > _LEAST_SHARE
        and share * min(present.total(), other.total()) > _LEAST_EXPECTED
        and other[code] < _SUPPRESSION * share * other.total()
    ]
    if odd:
        listed = ", ".join(f"{DECAYING[code]} ({shares[code]:.1%} of the particles)" for code in odd)
        raise InputError(
            f"stable in '{stable_in}' but decayed in '{decayed_in}': {listed}. A classifier would take this for "
            "quenching. Use the same decay settings, or declare it with "
            f"'intended_species: {sorted({*odd, *intended})}'"
        )
