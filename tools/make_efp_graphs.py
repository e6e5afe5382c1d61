"""Write the table of EFP graphs that jqexp ships, from EnergyFlow. It needs the `energyflow` extra."""

from pathlib import Path

from energyflow import EFPSet

from jqexp.observables.efps import MAX_DEGREE

TABLE = Path(__file__).parents[1] / "src/jqexp/observables/efp_graphs.json"


def table() -> str:
    """A JSON list with one graph on each line, as its edges, in EnergyFlow's order."""
    graphs = EFPSet(f"d<={MAX_DEGREE}").graphs()
    lines = [str([[int(a), int(b)] for a, b in graph]) for graph in graphs]
    return "[\n" + ",\n".join(lines) + "\n]\n"


if __name__ == "__main__":
    TABLE.write_text(table(), encoding="utf-8")
