"""Small analyses of one sample `a`, with one view `v` and one study `s`."""

from typer.testing import CliRunner

from jqexp.cli import app
from jqexp.config.document import to_yaml
from jqexp.workflow.compute import filled
from jqexp.workflow.planning import planned
from jqexp.workflow.workers import started
from support import toys

GIRTH = {"type": "spectrum", "classes": ["a"], "views": ["v"], "observable": "girth", "bins": [0, 0.07, 1]}


def write_config(folder, name="a.yaml", sample=None, **sections):
    config = {
        "samples": {"a": {"files": ["a.root"], "reader": toys.READER} | (sample or {})},
        "views": {"v": {"from": "detector"}},
        "studies": {"s": GIRTH | {"replicas": 20}},
    }
    (folder / name).write_text(to_yaml(config | sections), encoding="utf-8")
    return folder / name


def session(config, *overrides):
    """With the jets stored, and no study run."""
    with started(1) as workers:
        return filled(planned(config, config.parent / "cache", overrides), workers)


def command(*arguments, status=0):
    """All that the command prints. An exception that would be a traceback fails the test."""
    result = CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output
