"""No command removes what a user made or trained, mixes two runs, or leaves processes behind."""

import os
import shutil
import subprocess
import sys
import time
import uuid
from pathlib import Path
from typing import Literal

import psutil
import pytest
from support import runs, toys

import jqexp
from jqexp.report.parts import Table, tables
from jqexp.results.base import StudyResult
from jqexp.results.folder import OutputFolder

ROC = {"type": "roc", "classes": ["a.even", "a.odd"], "views": ["v"], "replicas": 20, "balance": []}
TRAIN = {"s": ROC | {"classifiers": [{"type": "efp_linear", "degree": 2}]}}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    toys.write_tree(folder / "a.root", toys.branches(toys.sprays(600)))
    jqexp.run(runs.write_config(folder, studies=TRAIN), folder / "results", workers=1, cache=folder / "cache")
    return folder


@pytest.fixture
def here(trained, tmp_path, monkeypatch):
    shutil.copytree(trained / "results", tmp_path / "results")
    (tmp_path / "a.root").symlink_to(trained / "a.root")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    names = {path.relative_to(folder).as_posix(): path for path in files}
    return {name: path.read_bytes() for name, path in names.items() if not name.startswith((".", "cache/", "earlier/"))}


def test_a_run_cannot_replace_the_model_that_it_applies(here):
    before = contents(here / "results")
    frozen = {"t": ROC | {"classifiers": [{"type": "frozen", "name": "s", "results": "results"}]}}
    assert "choose another --out" in runs.command("run", runs.write_config(here, studies=frozen), status=2)
    assert contents(here / "results") == before


@pytest.mark.parametrize("change", ["another study", "another training", "report"])
def test_an_earlier_run_with_models_is_kept_whole(here, change):
    before = contents(here / "results")
    if change == "another training":
        printed = runs.command("run", runs.write_config(here, studies=TRAIN, seed=2), "--workers", 1)
    elif change == "another study":
        printed = runs.command("run", runs.write_config(here), "--workers", 1)
    else:
        runs.command("run", runs.write_config(here), "--workers", 1, "--out", "other")
        printed = runs.command("report", "other", "--out", "results")
    assert "earlier/1" in printed
    assert contents(here / "results/earlier/1") == before
    assert any(name.startswith("models/") for name in contents(here / "results")) == (change == "another training")
    runs.command("report", "results/earlier/1")


def test_the_same_run_again_or_redrawn_keeps_its_models_in_place(trained, here):
    models = {name: data for name, data in contents(here / "results").items() if name.startswith("models/")}
    runs.command("run", trained / "a.yaml", "--workers", 1, "--cache", trained / "cache")
    runs.command("report", "results", "--out", "copy", "--set", "style.experiment=ALICE")
    for source in ("results/results.json", "copy"):
        runs.command("report", source, "--out", "results")
    assert models and models.items() <= contents(here / "results").items()
    assert not (here / "results/earlier").exists()


def test_an_edited_file_is_kept(here):
    with (here / "results/hepdata/submission.yaml").open("a") as submission:
        submission.write("# my wording\n")
    edited = (here / "results/hepdata/submission.yaml").read_bytes()
    assert "earlier/1" in runs.command("report", "results")
    assert contents(here / "results/earlier/1") == {"hepdata/submission.yaml": edited}


def test_prune_removes_the_whole_cache_and_nothing_else(trained, tmp_path):
    cache = shutil.copytree(trained / "cache", tmp_path / "cache")
    names = [f"jets/{uuid.uuid4().hex}-0.parquet", f"results/{uuid.uuid4().hex}.joblib", f"bad/{'a' * 32}.txt"]
    for name in names:
        (cache / name).parent.mkdir(exist_ok=True)
        (cache / name).write_text("mine")
    runs.command("cache", "prune", cache, "--older-than", 0)
    assert contents(cache) == dict.fromkeys(names, b"mine")


class CountResult(StudyResult):
    type: Literal["count"] = "count"
    count: int


@tables.register
def count_tables(result: CountResult):
    yield Table(["a plugin's table"], [[str(result.count)]])


def test_report_keeps_a_plugins_tables_or_refuses(here):
    results = jqexp.load_results("results")
    results.studies["mine"] = CountResult(classes=["a"], pt=None, count=7)
    (here / "mine").mkdir()
    (here / "mine/results.json").write_text(results.model_dump_json())
    runs.command("report", "mine", "--out", "drawn")
    assert "a plugin&#39;s table" in (here / "drawn/report.html").read_text()
    stored = here / "drawn/results.json"
    stored.write_text(stored.read_text().replace('"type": "count"', '"type": "gone"'))
    before = contents(here / "drawn")
    assert "no installed plugin" in runs.command("report", "drawn", status=2)
    assert contents(here / "drawn") == before and jqexp.load_results("drawn").studies["mine"].count == 7


def publish(folder, run, keeps_all=False):
    with OutputFolder(folder).staging(would_lose=lambda *_: keeps_all) as staged:
        for name in ("results.json", "report.html", "figures/s/a.png", f"models/{run}.npz"):
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            (staged / name).write_text(run)


class Killed(BaseException):
    pass


@pytest.mark.parametrize("keeps_all", [False, True])
def test_a_kill_at_any_step_leaves_one_run_and_is_made_good(tmp_path, monkeypatch, keeps_all):
    def failing(function, steps):
        def step(*arguments, **options):
            if next(steps, None) is None:
                raise Killed
            return function(*arguments, **options)

        return step

    for allowed in range(100):
        folder, steps = tmp_path / str(allowed), iter(range(allowed))
        publish(folder, "old")
        with monkeypatch.context() as patch:
            for name in ("rename", "replace", "unlink"):
                patch.setattr(os, name, failing(getattr(os, name), steps))
            try:
                publish(folder, "new", keeps_all)
                break
            except Killed:
                pass
        left = contents(folder)
        assert len(set(left.values())) <= 1 and ("results.json" not in left or len(left) == 4)
        OutputFolder(folder).finish_interrupted()
        whole = contents(folder)
        assert (
            len(whole) == 4 and len(set(whole.values())) == 1 and whole.keys() == OutputFolder(folder).written().keys()
        )
        if keeps_all and b"new" in whole.values():
            assert list(contents(folder / "earlier/1").values()) == [b"old"] * 4
    assert 10 < allowed < 99


def test_a_second_run_into_a_busy_folder_is_refused(trained, here):
    with OutputFolder(here / "results").staging(replaces=()):
        for arguments in (["run", trained / "a.yaml"], ["report", "results"]):
            assert "another jqexp is writing here" in runs.command(*arguments, status=2)


def test_workers_end_with_a_killed_parent():
    script = (
        "import time\nfrom jqexp.workflow.workers import Job, started\n"
        "with started(2) as pool:\n    pool.run([Job(time.sleep, (0.1,))] * 4, '')\n    print(flush=True)\n"
        "    pool.run([Job(time.sleep, (600,)) for _ in range(2)], '')"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()

    def is_alive(child):
        try:
            return child.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 60
    while any(map(is_alive, children)) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert len(children) >= 2 and not any(map(is_alive, children))


@pytest.mark.parametrize(
    "edited", ["statistics/logistic.py", "observables/efp_graphs.json", "observables/reclustering.py"]
)
def test_an_edit_anywhere_in_jqexp_changes_the_keys(tmp_path, edited):
    package = shutil.copytree(
        Path(jqexp.__file__).parent, tmp_path / "jqexp", ignore=shutil.ignore_patterns("__pycache__")
    )
    script = (
        "from jqexp.workflow.cache import cache_key\nfrom jqexp.observables.declustering import _decluster\n"
        "print(cache_key(), _decluster.py_func.__qualname__)"
    )

    def keys():
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()

    before = keys()
    (package / edited).write_text((package / edited).read_text() + "\n")
    after = keys()
    assert after[0] != before[0] and (after[1] != before[1]) == edited.endswith("reclustering.py")
