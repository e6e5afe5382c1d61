"""From a config to its plan, with every check that needs no computing."""

from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

from rich.console import Console

from jqexp.config.load import Overrides, Source, load
from jqexp.config.model import Config
from jqexp.core.paths import absolute
from jqexp.workflow.inputs import Surveyor
from jqexp.workflow.plan import Plan
from jqexp.workflow.species import check_species


def planned(
    config: str | Path | Mapping[str, Any], cache: Path, overrides: Overrides = (), chunk_size: int | None = None
) -> Plan:
    """Warnings are printed."""
    return checked_plan(*load(config, overrides), Surveyor(absolute(cache), chunk_size))


def checked_plan(config: Config, source: Source, surveyor: Surveyor, known_warnings: Container[str] = ()) -> Plan:
    """Return the plan of a loaded config, and print those of its warnings that are not yet known."""
    plan = Plan.of(config, source, surveyor)
    check_species(plan)
    for warning in plan.warnings():
        if warning not in known_warnings:
            Console(stderr=True).print(f"Warning: {warning}", markup=False, soft_wrap=True)
    return plan
