import pytest

from jqexp import InputError
from jqexp.config.load import load

CLEAN = """\
name: étude
samples:
  aa:
    files: [aa.root]
    label: Pb-Pb
    reader: {type: jagged, truth: {pt: pt, eta: eta, phi: phi}}
    steps:
      tracking: {type: tracker, efficiency: 0.85, resolution: 1e-2}
      embed: thermal
  pp: {like: aa, files: pp.root}
jets: {radius: 0.4, max_eta: 0.5}
views:
  truth: {from: truth}
  reco: {from: detector, subtract: constituent}
  cs_0.5: {like: reco, subtract.max_distance: 0.5, cone: {around: truth}}
defaults: {classes: [aa, pp], pt: [100, 125], folds: 3}
studies:
  null: {type: roc, views: [reco], classifiers: [pfn, girth]}
  no: {type: spectrum, views: reco, observable: girth, bins: [0, 1], pt: [80, 90]}
"""


@pytest.fixture
def loaded(tmp_path):
    def read(text=CLEAN, *overrides):
        path = tmp_path / "a.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load(path, overrides)[0]

    return read


def test_likes_defaults_and_bare_names_resolve(loaded, tmp_path):
    config = loaded()
    assert config.data_dir == str(tmp_path)
    assert config.samples["pp"].steps == config.samples["aa"].steps
    assert config.samples["pp"].label is None
    assert config.samples["pp"].steps["tracking"].resolution == 0.01
    assert [config.views[name].subtract.max_distance for name in ("reco", "cs_0.5")] == [0.25, 0.5]
    assert config.views["reco"].subtract.max_eta == config.samples["aa"].steps["embed"].max_eta == 0.9
    assert (config.studies["null"].folds, config.studies["null"].pt, config.studies["no"].pt) == (
        3,
        (100, 125),
        (80, 90),
    )


def test_set_acts_before_like(loaded):
    def efficiencies(override):
        return [sample.steps["tracking"].efficiency for sample in loaded(CLEAN, override).samples.values()]

    assert efficiencies("samples.aa.steps.tracking.efficiency=0.8") == [0.8, 0.8]
    assert efficiencies("samples.pp.steps.tracking.efficiency=0.8") == [0.85, 0.8]


def test_set_reaches_lists_bare_names_and_dotted_names_and_removes_steps(loaded):
    config = loaded(
        CLEAN,
        "studies.null.classifiers.0.epochs=2",
        "views.cs_0.5.subtract.alpha=1",
        "samples.pp.steps.embed=null",
    )
    assert config.studies["null"].classifiers[0].epochs == 2
    assert (config.views["cs_0.5"].subtract.alpha, config.views["cs_0.5"].subtract.max_distance) == (1, 0.5)
    assert [list(sample.steps) for sample in config.samples.values()] == [["tracking", "embed"], ["tracking"]]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"---\n{CLEAN}\n\n  \n".encode(),
        CLEAN.replace("  aa:", "  aa: &aa").replace("like: aa", "<<: *aa, label: null").encode(),
    ],
)
def test_ordinary_ways_of_saving_change_nothing(loaded, saved):
    assert loaded(saved) == loaded()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "efficiency",
            "efficency",
            "line 8: samples.aa.steps.tracking.efficency: unknown key; did you mean 'efficiency'",
        ),
        ("jets:", "jet:", "line 11: jet: unknown key; did you mean 'jets'"),
        ("folds", "fold", "line 16: defaults.fold: .*did you mean 'folds'"),
        ("folds: 3", "folds: 1", "line 16: studies.null.folds: input should be greater"),
        ("subtract.max_d", "subtract.maxd", "line 15: .*did you mean 'max_distance'"),
        ("  reco:", "  truth:", "line 14: views.truth: repeated key, first on line 13"),
        (
            "[pfn,",
            "[pnf,",
            "line 18: studies.null.classifiers.0: unknown classifier 'pnf'; did you mean 'pfn'",
        ),
        ("0.85", "85", "line 8: .*efficiency: input should be less than or equal to 1; got 85"),
        ("0.85", ".nan", "line 8: .*efficiency"),
        ("like: aa", "like: pp", "line 10: .*circle"),
        ("like: aa", "like: aaa", "did you mean 'aa'"),
        ("around: truth", "around: cs_0.5", "line 15: .*circle"),
        ("[aa, pp]", "[aa, p]", "no sample 'p'; did you mean 'pp'"),
        ("[aa, pp]", "[aa, aa]", "'aa' is listed twice"),
        ("[100, 125]", "[125, 100]", "low below high"),
        ("[100, 125]", "[20, 125]", "below jets.min_pt"),
        ("[0, 1]", "[1, 0]", "line 19: studies.no.bins: bin edges must increase"),
        ("    label: Pb-Pb", "    select: {events: vz < 10}", "line 5: samples.aa.select.events: .*no 'vz'"),
        ("    label: Pb-Pb", "\tlabel: Pb-Pb", "line 5: not valid YAML"),
        ("    files: [aa.root]\n", "", "line 3: samples.aa.files: this key is required"),
    ],
)
def test_a_mistake_is_told_once_with_its_line(loaded, old, new, message):
    with pytest.raises(InputError, match=rf"a\.yaml.*{message}") as failure:
        loaded(CLEAN.replace(old, new))
    assert len(str(failure.value).splitlines()) == 1


def test_truth_is_refused_for_a_sample_without_it(loaded):
    with pytest.raises(InputError, match="uses truth particles, which sample 'aa' does not have"):
        loaded(CLEAN.replace("truth: {pt", "detector: {pt"), "studies.null.views=[cs_0.5]")


@pytest.mark.parametrize(
    "override",
    ["seed", "seed=[", "samples.ab.files=x", "samples.pp.steps.track.efficiency=1", "jets.radius.x=1"],
)
def test_a_bad_set_is_refused(loaded, override):
    with pytest.raises(InputError, match=r"--set|a\.yaml"):
        loaded(CLEAN, override)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must be a mapping"),
        ("a: " + "[" * 5000, "nested more than"),
        ("a: &a [*a]", "nested more than"),
        (
            "a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12)),
            "aliases",
        ),
        ("#" * 2_000_000, "at most"),
        (CLEAN.encode("latin-1"), "not valid YAML"),
    ],
    ids=["empty", "deep", "recursive", "aliases", "long", "latin-1"],
)
def test_unreasonable_files_are_refused(loaded, text, message):
    with pytest.raises(InputError, match=message):
        loaded(text)
