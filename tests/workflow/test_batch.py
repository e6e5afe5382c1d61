import errno
import os
import shutil
import signal
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil
import pytest
from support import toys
from support.servers import free_port, listening, running, wait_until
from support.stored import stored_jets
from typer.testing import CliRunner

import jqexp
from jqexp.cli import app
from jqexp.workflow import cache
from jqexp.workflow.workers import Job, started

BIN = Path(sys.executable).parent
TREES = {"type": "trees", "observables": ["girth", "ptd"]}
STUDIES = {"s": {"type": "roc", "views": ["reco"], "classifiers": [TREES, "girth"], "folds": 2}}


def command(*arguments):
    return CliRunner().invoke(app, [str(each) for each in arguments])


def parts(folder):
    return list(folder.rglob("*.parquet"))


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("batch")
    config = toys.write_analysis(folder, 600, studies=STUDIES)
    return config, jqexp.run(config, folder / "local").studies


def test_a_dask_cluster_that_loses_a_worker_gives_the_local_numbers(local, tmp_path):
    address = f"tcp://127.0.0.1:{(port := free_port())}"
    closed = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    with ExitStack() as stack:
        stack.enter_context(running(BIN / "dask", "scheduler", "--port", port, *closed, cwd=tmp_path))
        worker = BIN / "dask", "worker", address, "--nthreads", "1", "--no-nanny", *closed
        workers = [stack.enter_context(running(*worker, cwd=tmp_path)) for _ in range(2)]
        options = "--out", tmp_path / "out", "--scheduler", address, "--chunk-size", "10"
        run = stack.enter_context(running(BIN / "jqexp", "run", local[0], *options))
        wait_until(lambda: len(parts(tmp_path)) > 20)
        workers[0].kill()
        assert len(parts(tmp_path)) < 120
        assert run.wait(240) == 0
    assert jqexp.load_results(tmp_path / "out").studies == local[1]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT], ids=["killed", "Ctrl-C"])
def test_a_stopped_run_leaves_no_workers_and_resumes(local, tmp_path, stop):
    with running(BIN / "jqexp", "run", local[0], "--out", tmp_path, "--chunk-size", "10") as run:
        wait_until(lambda: len(parts(tmp_path)) > 10)
        children = psutil.Process(run.pid).children(recursive=True)
        os.killpg(run.pid, stop)
        assert run.wait(60) != 0
        wait_until(lambda: not any(child.is_running() and child.status() != "zombie" for child in children), 30)
    done = {part: part.stat().st_mtime_ns for part in parts(tmp_path)}
    assert jqexp.run(local[0], tmp_path, chunk_size=10).studies == local[1]
    assert len(done) < len(parts(tmp_path)) and all(part.stat().st_mtime_ns == time for part, time in done.items())
    assert not list(tmp_path.glob(".jqexp-*staging*"))


def test_shards_fill_the_cache_between_them_and_may_overlap(local, tmp_path):
    options = local[0], "--out", tmp_path, "--chunk-size", "70"
    with running(BIN / "jqexp", "run", *options, "--shard", "1/3", "--workers", "1") as twin:
        for shard in ("1/3", "2/3", "3/3"):
            assert command("run", *options, "--shard", shard).exit_code == 0
        assert twin.wait(120) == 0
    assert "Cost: 0 events" in command("check", *options).stdout
    assert jqexp.run(local[0], tmp_path, chunk_size=70).studies == local[1]
    assert command("run", *options, "--shard", "0/3").exit_code == 2


@pytest.mark.workers
def test_a_worker_that_dies_once_is_replaced_and_one_that_keeps_dying_is_named(tmp_path):
    def job(name, deaths):
        with (tmp_path / name).open("a") as log:
            log.write("x")
        if (tmp_path / name).stat().st_size <= deaths:
            os._exit(1)

    with started(2) as workers:
        workers.run([Job(job, (name, name == "b"), label=name) for name in "abcd"], "flaky")
        assert {path.name for path in tmp_path.iterdir()} == set("abcd")
        with pytest.raises(jqexp.InputError, match=r"workers keep dying on g\.root, entries 0 to 9"):
            workers.run(
                [Job(job, (name, 99 * (name == "g")), label=f"{name}.root, entries 0 to 9") for name in "efgh"], "bad"
            )


def test_a_full_disk_is_a_clear_error_and_leaves_no_part(tmp_path):
    with (
        pytest.raises(jqexp.InputError, match="No space left on device"),
        cache.writing(tmp_path / "part") as temporary,
    ):
        temporary.write_text("half")
        raise OSError(errno.ENOSPC, "failed")
    assert not list(tmp_path.iterdir())


def test_bad_files_are_all_named_or_else_skipped_with_the_cross_section_kept(local, tmp_path):
    toys.write_tree(tmp_path / "good.root", toys.branches(toys.sprays(100)))
    toys.write_tree(tmp_path / "nan.root", toys.branches(toys.sprays(100), weight=np.append(np.ones(99), np.nan)))
    (tmp_path / "empty.root").touch()
    (tmp_path / "text.root").write_text("not ROOT" * 99)
    sample = {"pthat_bins": [{"files": str(tmp_path / "*.root"), "cross_section": 5}], "reader": toys.READER}
    overrides = {"samples.pp": sample, "studies.s": {"type": "roc", "views": ["truth"], "classifiers": ["girth"]}}
    with pytest.raises(jqexp.InputError, match=r"empty\.root.*\n.*text\.root"):
        jqexp.run(local[0], tmp_path / "out", overrides=overrides)
    overrides["samples.pp.skip_bad_files"] = True
    results = jqexp.run(local[0], tmp_path / "out", overrides=overrides, chunk_size=30)
    assert {Path(path).stem for path in results.samples["pp"].skipped_files} == {"empty", "nan", "text"}
    assert stored_jets(local[0], tmp_path / "out/cache", "pp", "truth", overrides).weight == pytest.approx(5 / 100)


def test_a_damaged_training_is_noticed_and_the_cache_can_be_pruned(local, tmp_path):
    shutil.copytree(local[0].parent / "local/cache", tmp_path / "cache")
    for stored in (tmp_path / "cache").rglob("*.pickle"):
        content = bytearray(stored.read_bytes())
        content[len(content) // 2] ^= 64
        stored.write_bytes(content)
    assert jqexp.run(local[0], tmp_path).studies == local[1]
    (tmp_path / "cache/jets/notes.txt").write_text("mine")
    assert (
        "Removed 0 files" in command("cache", "prune", tmp_path).stdout
        and "kB" in command("cache", "show", tmp_path).stdout
    )
    command("cache", "prune", tmp_path, "--older-than", "0")
    assert [path.name for path in (tmp_path / "cache").rglob("*") if path.is_file()] == ["notes.txt"]


@pytest.mark.skipif(not shutil.which("xrootd"), reason="needs the xrootd server")
def test_files_are_read_through_an_xrootd_server(local, tmp_path):
    port = free_port()
    # The server refuses to run as root, so its folder must be open to another user.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        for sample in ("aa", "pp"):
            shutil.copy(local[0].parent / f"{sample}.root", folder)
        (folder / "server.cfg").write_text(
            f"all.export {folder} r/o\nall.adminpath {folder}\nall.pidpath {folder}\nxrd.allow host localhost\n"
        )
        user = ["-R", "nobody"] if os.geteuid() == 0 else []
        with running("xrootd", "-p", port, "-c", folder / "server.cfg", *user, cwd=folder):
            wait_until(lambda: listening(port))
            url = f"root://127.0.0.1:{port}/{folder}"
            overrides = {"samples.aa.files": f"{url}/aa.root", "samples.pp.files": f"{url}/p*.root"}
            assert jqexp.run(local[0], tmp_path, overrides=overrides).studies == local[1]
            with pytest.raises(jqexp.InputError, match=r"missing\.root"):
                jqexp.read_events(f"{url}/missing.root", toys.READER)
