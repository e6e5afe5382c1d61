import re
import runpy
import shlex
from pathlib import Path
from types import SimpleNamespace

import pytest
from hepdata_validator.full_submission_validator import FullSubmissionValidator
from pydantic import TypeAdapter
from support.docs import blocks
from typer.testing import CliRunner

from jqexp.cli import app
from jqexp.config.document import Document
from jqexp.config.model import Config
from jqexp.config.patches import SECTIONS, resolve_likes
from jqexp.config.samples import Sample
from jqexp.core.plugins import make_plugin
from jqexp.studies.spectrum import Spectrum

ROOT = Path(__file__).parents[1]
PAGES = [page for page in sorted((ROOT / "docs").glob("*.md")) if page.stem != "tutorial"]


@pytest.mark.draws
def test_the_tutorial_runs_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Only the demo is cut down, to keep the test quick. Its own tests run it.
    monkeypatch.setattr("jqexp.workflow.demo.run_into", lambda *_: SimpleNamespace(passed=True))
    monkeypatch.setattr("jqexp.workflow.demo.print_summary", lambda *_: None)
    for language, text in blocks(ROOT / "docs/tutorial.md"):
        if language == "yaml":
            Path("girth.yaml").write_text(text)
        elif language == "python":
            exec(text, {})
        for line in text.splitlines() if language == "sh" else []:
            result = CliRunner().invoke(app, shlex.split(line)[1:] + ["--events", "600"] * (" demo " in line))
            assert result.exit_code == 0, (line, result.output)
    assert FullSubmissionValidator().validate(directory="results/hepdata")


@pytest.mark.parametrize(
    "text",
    [text for page in PAGES if page.stem != "unbinned" for _, text in blocks(page, "python")],
    ids=lambda text: text.split()[-1],
)
@pytest.mark.draws
def test_a_python_example_runs_and_prints(text, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(text, {})
    assert re.search(r"\d", capsys.readouterr().out)


@pytest.mark.parametrize(
    "text", [text for page in PAGES for _, text in blocks(page, "yaml")], ids=lambda text: text.split()[0]
)
def test_a_yaml_example_is_valid(text):
    for line in (
        text.splitlines()
        if text.startswith("observable:")
        else [text.replace("{file: maps.root, histogram: efficiency, axes: [pt, eta, centrality]}", "0.8")]
    ):
        for key, value in Document.parse(line, "example").data.items():
            reader = {"type": "jagged", "truth": {"pt": "a", "eta": "b", "phi": "c", "fields": {"quality": "q"}}}
            sample = {"files": "a", "reader": reader | {"scalars": {"vz": "vz", "centrality": "c"}}}
            study = {"classes": ["a", "b"], "views": ["v"]}
            if key in Sample.model_fields:
                assert Sample.model_validate(sample | {key: value})
            elif key in Spectrum.model_fields and key != "views":
                assert Spectrum.model_validate(study | {"observable": "girth", "bins": [0, 1], key: value})
            elif key in Config.model_fields:
                value = resolve_likes(value, key) if key in SECTIONS else value
                assert TypeAdapter(Config.model_fields[key].annotation).validate_python(value)
            else:
                assert make_plugin(study | value, "study")


def test_the_reference_is_up_to_date():
    assert runpy.run_path(ROOT / "docs/make_reference.py")["reference"]() == (ROOT / "docs/reference.md").read_text(
        "utf-8"
    )


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists()
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in linked.read_text("utf-8").lower()
