"""An exposure that was written for one set of events is not used for another."""

import pytest

from jqexp import InputError
from jqexp.config.load import load, varied

CONFIG = """\
samples:
  central: &central
    files: pbpb.root
    reader: &reader {type: jagged, truth: {pt: pt, eta: eta, phi: phi}, scalars: {centrality: c, vz: vz, tracks: n}}
    select: {events: centrality < 10}
    exposure: &overlap {t_aa: &t_aa 25}
  skim: {files: skim.root, reader: *reader, exposure: {t_aa: 20, events: 1e6}}
  pp: {files: pp.root, reader: *reader, exposure: &luminosity {luminosity: 1e5}}
  mc: {files: mc.root, reader: *reader, exposure: {luminosity: 1}}
  other: OTHER
views: {v: {from: truth}}
studies:
  s: {type: spectrum, classes: other, views: v, observable: pt, bins: [60, 80], normalise: cross_section}
"""


@pytest.fixture
def loaded(tmp_path):
    def read(other, *overrides):
        (tmp_path / "a.yaml").write_text(CONFIG.replace("OTHER", other))
        return load(tmp_path / "a.yaml", overrides)

    return read


REFUSED = [
    "{like: central, select.events: 60 < centrality < 80}",
    "{like: central, select.events: centrality < 5, exposure.error: 0.1}",
    "{like: central, select.events: centrality < 10 and tracks > 2000}",
    "{like: central, select.events: null}",
    "{like: central, select.events: centrality < 5, exposure: {t_aa: 25}}",
    "{<<: *central, select: {events: tracks < 100}}",
    "{files: peripheral.root, reader: *reader, exposure: *overlap}",
    "{files: peripheral.root, reader: *reader, exposure: {t_aa: *t_aa}}",
    "{files: peripheral.root, reader: *reader, conditions: {centrality: 60-80%}, exposure: {t_aa: 25}}",
    "{like: skim, files: peripheral.root}",
    "{like: skim, select.events: centrality > 60, exposure.t_aa: 1}",
    "{like: skim, select.events: abs(vz) < 7}",
    "{like: pp, files: another_year.root}",
    "{like: pp, select.events: abs(vz) < 7}",
    "{files: another_year.root, reader: *reader, exposure: *luminosity}",
]
ACCEPTED = [
    "{like: central, select.events: 60 < centrality < 80, exposure.t_aa: 0.4}",
    "{like: central, select.events: centrality < 10 and abs(vz) < 7}",
    "{like: central, files: another_year.root}",
    "{like: central, select.events: 0 <= centrality < 10 and tracks > 0, exposure: {t_aa: 25}}",
    "{<<: *central, select: {events: tracks > 0}, exposure: {t_aa: 25}}",
    "{files: model.root, reader: *reader, conditions: {centrality: 0-10%}, exposure: {t_aa: 25}}",
    "{like: pp, steps: {soft: thermal}, select.particles: pt > 1}",
    "{like: pp, files: truth.root, exposure: {luminosity: 1e5}}",
    "{like: mc, files: another_generator.root}",
]


@pytest.mark.parametrize("other", REFUSED)
def test_the_exposure_of_other_events_is_refused_only_where_it_is_used(loaded, other):
    with pytest.raises(InputError, match=r"samples\.other\.exposure: its"):
        loaded(other)
    loaded(other, "studies.s.normalise=events")
    loaded(other, "studies.s.classes=[central, skim, pp]")


@pytest.mark.parametrize("other", ACCEPTED)
def test_an_exposure_that_holds_is_accepted(loaded, other):
    loaded(other)


def test_a_release_uses_the_exposure(loaded):
    correct = "studies.s.correct={type: bayes, to: v, response: mc, export: true}"
    with pytest.raises(InputError, match="written for 'central'"):
        loaded(REFUSED[0], "studies.s.normalise=bins", correct)


def test_a_patch_cannot_make_another_centrality_class_but_a_systematic_can(loaded, tmp_path):
    patch = {"samples.central.select.events": "centrality < 11"}
    with pytest.raises(InputError, match="before 'extends' or --set changed it"):
        loaded("{like: central}", "samples.central.select.events=centrality < 11")
    _, source = loaded("{like: central}")
    assert varied(source, "edge", patch).samples["other"].exposure.t_aa == 25
    (tmp_path / "b.yaml").write_text("extends: a.yaml\nsamples: {central: {select: {events: centrality > 60}}}")
    with pytest.raises(InputError, match="another centrality class"):
        load(tmp_path / "b.yaml")
    load(tmp_path / "b.yaml", ["samples.central.exposure.t_aa=0.4"])
