"""Measured jets against the same jets embedded: no study may find a difference."""

from dataclasses import replace

import numpy as np
import pytest
from support import minimum_bias

from jqexp import InputError
from jqexp.core.plugins import make_plugin
from jqexp.observables.shapes import Girth
from jqexp.reconstruction.ownership import is_without_hard_track
from jqexp.statistics.roc import Ranking
from jqexp.studies.discovery import Discovery

WINDOW = (25, 40)


def study(kind="roc", **keys):
    given = {"type": kind, "classes": ["aa", "pp"], "views": ["reco"], "pt": WINDOW, "replicas": 40}
    return make_plugin(given | ({"classifiers": ["girth"]} if kind == "roc" else {}) | keys, "study")


def run(of_study, context):
    of_study.check(context)
    return of_study.run(context)


def pull(number, expected):
    return (number.value - expected) / np.hypot(number.stat, number.syst)


@pytest.fixture(scope="module")
def context():
    return minimum_bias.context(1, events=100_000, power=4.6, busier=3.0)


def has_no_core(jets):
    """Only a combinatorial jet of the toy has none."""
    return jets.particles.pt[jets.particles.offsets[:-1]] < 0.01


def true_share(context, window=WINDOW):
    return np.mean(has_no_core(context.jets("aa", "reco", window)))


def test_the_stored_jets_of_this_toy_do_differ(context):
    measured, embedded = (context.jets(name, "reco", WINDOW) for name in ("aa", "pp"))
    girth = np.concatenate([Girth()(measured), Girth()(embedded.select(embedded.scalars["is_own"]))])
    assert Ranking(girth, np.arange(len(girth)) < len(measured)).auc(np.ones(len(girth))) > 0.6


@pytest.mark.parametrize("classes", [["aa", "pp"], ["pp", "aa"]])
def test_the_share_is_measured_although_the_mixed_events_overshoot(classes):
    context = minimum_bias.context(1, events=150_000, power=4.6, busier=3.0)
    (found,) = study(classes=classes).combinatorial_jets(context)
    assert found.sample == "aa" and found.is_normalised and not found.is_subtracted
    assert 0.15 < true_share(context) < 0.35
    assert abs(found.share.value - true_share(context)) < 3 * np.hypot(found.share.stat, found.share.syst) < 0.06


def test_the_share_is_right_in_a_tail_where_the_mixed_events_overshoot_most():
    """Real events have a higher rho than their mixed ones, which shifts the combinatorial jets down."""
    tail = (36, 60)
    found, true = [], []
    for seed in range(20):
        context = minimum_bias.context(seed, events=100_000)
        mixed = context.stored["aa", "reco (mixed)"]
        context.stored["aa", "reco (mixed)"] = replace(mixed, weight=np.exp(0.05 * (mixed.pt - 18)))
        found += [each.share.value for each in study(pt=tail, replicas=20).combinatorial_jets(context)]
        # Up here some of the toy's fluctuations have a hard track, with which no jet counts as combinatorial.
        jets = context.jets("aa", "reco", tail)
        true.append(np.mean(has_no_core(jets) & is_without_hard_track(jets)))
    # That is twice the noise of the mean.
    assert np.mean(found) == pytest.approx(np.mean(true), rel=0.13)


def test_the_errors_of_the_auc_cover_a_half_and_are_no_wider_than_its_scatter():
    pulls = []
    for seed in range(30):
        context = minimum_bias.context(seed, power=4.6, busier=3.0)
        comparison = study().compare(context, "reco")
        pulls.append(pull(comparison.performance(Girth()(comparison.jets)).auc.estimate(), 0.5))
    assert abs(np.mean(pulls)) < 0.55
    assert 0.65 < np.std(pulls) < 1.35


def test_the_jets_above_a_window_fix_the_slope_of_the_hard_ones(context):
    """Within a narrow window, a steeper spectrum of hard jets looks like more combinatorial ones."""
    window = (24, 30)
    truncated = replace(context, stored={key: jets.select(jets.pt < window[1]) for key, jets in context.stored.items()})
    whole, without = (run(study(pt=window, replicas=200), each).curves[0].auc for each in (context, truncated))
    assert abs(pull(whole, 0.5)) < 3
    assert whole.stat < 0.85 * without.stat


def test_a_steeper_spectrum_is_balanced_before_the_embedding():
    """At equal measured pT it has more background, which equal spectra of the measured pT would leave."""
    context = minimum_bias.context(2, events=400_000, power=5.5)
    balanced, plain = (run(study(pt=(32, 50), balance=each), context).curves[0].auc for each in (["pt"], []))
    assert abs(pull(balanced, 0.5)) < 3 < 5 < pull(plain, 0.5)


def test_a_spectrum_has_them_subtracted(context):
    result = run(study("spectrum", observable="girth", bins=[0, 0.12, 0.4], replicas=100), context)
    ratio = result.ratio
    assert np.all(np.abs(np.subtract(ratio.values, 1)) < 3 * np.hypot(ratio.stat, ratio.syst))
    assert max(ratio.stat) < 0.12
    assert "combinatorial" in result.classes["aa"].sources
    assert result.classes["aa"].jets == len(context.jets("aa", "reco", WINDOW))


def test_a_spectrum_of_pt_is_not_balanced(context):
    bins = [25, 40, 80]
    result = run(study("spectrum", observable="pt", bins=bins, pt=None), context)
    embedded = context.jets("pp", "reco", None)
    own = np.histogram(embedded.pt[embedded.scalars["is_own"]], bins, density=True)[0]
    np.testing.assert_allclose(result.classes["pp"].values, own)
    measured = np.histogram(context.jets("aa", "reco", None).pt, bins)[0]
    hard = measured * [1 - true_share(context, window) for window in (bins[:2], bins[1:])]
    np.testing.assert_allclose(result.classes["aa"].values, hard / hard.sum() / np.diff(bins), rtol=0.06)


@pytest.mark.parametrize(
    ("keys", "number_of", "expected"),
    [
        ({"classifiers": [{"type": "trees", "observables": ["girth", "ptd"]}]}, lambda r: r.curves[0].auc, 0.5),
        (
            {"kind": "scan", "classifier": "girth", "over": "min_constituent_pt", "values": [1]},
            lambda r: r.curves[0].auc,
            0.5,
        ),
        ({"kind": "information_map"}, lambda r: r.maps[0].together, 0.0),
        (
            {
                "kind": "lasso",
                "basis": {"type": "efp", "degree": 2},
                "max_terms": 1,
                "traditional": [],
                "stability_replicas": 2,
            },
            lambda r: r.observables[0].auc,
            0.5,
        ),
    ],
    ids=["trees", "scan", "information_map", "lasso"],
)
def test_no_study_finds_a_difference(context, keys, number_of, expected):
    number = number_of(run(study(**keys), context))
    assert pull(number, expected) < 3 and number.stat < 0.025
    assert "combinatorial" in number.sources


def test_a_discovery_draws_its_experiments_from_like_classes(context):
    discovery = Discovery(classes=["aa", "pp"], views="reco", pt=WINDOW, replicas=20)
    given = discovery._jets(context)
    girth = Girth()(given.jets)
    nominal, more, fewer = (np.diff(each.means(girth))[0] for each in (given.held_out, *given.varied()))
    assert abs(nominal) < 0.08 * girth.std()
    assert fewer < nominal < more


def test_too_many_are_refused_with_cuts_that_work(context):
    with pytest.raises(InputError, match=r"are combinatorial.*Start at (\d+) GeV.*leading_track: (\d+)") as refusal:
        run(study(pt=(18, 30)), context)
    *_, start, leading = (int(word.strip("'")) for word in str(refusal.value).split() if word.strip("'").isdigit())
    assert true_share(context, (start, start + 12)) == pytest.approx(0.25, abs=0.07)
    jets = context.jets("aa", "reco", (18, 30))
    passing = jets.select(jets.particles.max(jets.particles.pt) >= leading)
    assert np.mean(has_no_core(passing)) < 0.27


@pytest.mark.parametrize("toy", [{"softest": 45.0}, {"busier": 60.0}], ids=["no soft jets", "another background"])
def test_an_embedding_that_cannot_describe_the_data_is_refused(toy):
    with pytest.raises(InputError, match="no reweighting gives 'pp' the spectra of 'aa'"):
        run(study(pt=(30, 60)), minimum_bias.context(3, events=100_000, **toy))


@pytest.mark.parametrize("keys", [{}, {"kind": "spectrum", "observable": "girth", "bins": [0, 1]}])
def test_jets_that_overlapping_minijets_can_make_are_refused(keys):
    small_system = minimum_bias.context(4, scale=0.4)
    with pytest.raises(InputError, match=r"overlaps of minijets.*Start at 15 GeV.*leading_track: 5"):
        run(study(pt=(10, 15), **keys), small_system)
    run(study(pt=(15, 25), **keys), small_system)


def test_the_advice_against_combinatorial_jets_also_avoids_overlaps():
    with pytest.raises(InputError, match=r"are combinatorial.*Start at 15 GeV.*leading_track: 5"):
        run(study(pt=(7.2, 12)), minimum_bias.context(4, power=4.6, scale=0.4))
