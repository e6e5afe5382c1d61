"""From a config to its plan, with every check that needs no computing."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rich.console import Console

from jqexp.config.load import Overrides, load
from jqexp.core.paths import absolute
from jqexp.workflow.inputs import Surveyor
from jqexp.workflow.plan import Plan
from jqexp.workflow.species import check_species


def planned(
    config: str | Path | Mapping[str, Any], cache: Path, overrides: Overrides = (), chunk_size: int | None = None
) -> Plan:
    """Warnings are printed."""
    plan = Plan.of(*load(config, overrides), Surveyor(absolute(cache), chunk_size))
    check_species(plan)
    for warning in plan.warnings():
        Console(stderr=True).print(f"Warning: {warning}", markup=False, soft_wrap=True)
    return plan
