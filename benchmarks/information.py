"""How much of the true information the classifier `best` finds, in toy jets whose likelihood ratio is known.

    python benchmarks/information.py [--seed N]

`tests/support/known_ratio.py` describes the toy. Each class has 15,000 jets.
"""

import argparse
from dataclasses import replace

import common  # noqa: F401
from joblib import Parallel, delayed

JETS = 15_000
MEMBERS = ["pfn", "efn", {"type": "efp_linear", "degree": 4}]
# How the first class differs from the second, and the share of it that does if not all.
CASES = {
    "width and splits": ({"width": 0.065, "splits": 6.0}, 0),
    "width alone": ({"width": 0.065}, 0),
    "AUC of 0.52": ({"width": 0.0783}, 0),
    "no difference": ({}, 0),
    "a share of 0.3 far narrower": ({"width": 0.015}, 0.3),
}


def measured(title, changes, planted, seed):
    from support import known_ratio

    from jqexp.report.parts import with_error
    from jqexp.studies.roc import Roc

    second = known_ratio.Model()
    first = replace(second, **changes)
    study = Roc(classes=["aa", "pp"], views="v", classifiers=[*MEMBERS, "best"], expect=0.5)
    result = study.judge(study.run(known_ratio.context(first, second, JETS, seed, planted)))
    lines = [title]
    if not planted:
        every = known_ratio.true_bits(first, second)
        safe = known_ratio.true_bits(replace(first, splits=second.splits), second)
        lines.append(f"  true bits {every:.4f}: IRC safe {safe:.4f}, unsafe {every - safe:.4f}")
    lines.append(f"  measured IRC-unsafe bits {with_error(result.irc_unsafe['v'].bits, 4)}")
    for curve, test in zip(result.curves, result.tests, strict=True):
        lines.append(
            f"  {curve.classifier:<14} AUC {with_error(curve.auc)}, p of 0.5 {test.p_value:.2g}, "
            f"bits {with_error(curve.bits, 4)}, short by {curve.headroom.training_size:.4f} + "
            f"{curve.headroom.capacity or 0:.4f}, modified {with_error(curve.modified)}"
        )
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=1)
    seed = parser.parse_args().seed
    calls = (delayed(measured)(title, *case, seed) for title, case in CASES.items())
    print("\n".join(Parallel(n_jobs=2, backend="multiprocessing")(calls)))


if __name__ == "__main__":
    main()
