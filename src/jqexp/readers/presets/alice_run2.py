"""ALICE's Run 2 particle trees, and those that pyjetty makes from generators in the same layout."""

from typing import Any, ClassVar, Literal

from jqexp.readers.presets.base import Preset, Settings, present
from jqexp.readers.root import table_names
from jqexp.readers.table import Table

_FOLDER = "PWGHF_TreeCreator/"
# JETSCAPE's holes, and JEWEL's scattering centres.
_HOLES = "status < 0 or status == 3"
# JEWEL's dummy particles have 1e-6 GeV.
_NOT_A_DUMMY = "pt > 1e-5"


class AliceRun2(Preset):
    """ALICE Run 2 particle trees, and pyjetty's trees of generated events."""

    type: Literal["alice_run2"] = "alice_run2"
    selection: ClassVar[dict[str, str]] = {
        "events": "is_ev_rej == 0 and abs(vz) < 10",
        "particles": "pt > 0.15 and abs(eta) < 0.9",
    }
    keys: list[str] | None = None
    """The columns that together identify an event. Left out, they are `run_number`, `ev_id` and, if every tree has it,
    `ev_id_ext`.
    """
    events: str | None = None
    """The tree with one row for each event. Left out, it is `tree_event_char`, if the file has that."""

    def names(self, directory: Any, path: str) -> Settings:
        stored = table_names(directory)
        folder = _FOLDER if any(name.startswith(_FOLDER) for name in stored) else ""
        levels = {"detector": self.tree or f"{folder}tree_Particle", "truth": f"{folder}tree_Particle_gen"}
        levels = {level: self.own_tree(level) or tree for level, tree in levels.items()}
        self.first_tree(directory, path, *levels.values())
        levels = {level: tree for level, tree in levels.items() if tree in stored}
        settings: Settings = {
            level: _particles(tree, Table.of(directory, tree, path)) for level, tree in levels.items()
        }
        trees = list(levels.values())
        if (events := self.events or f"{folder}tree_event_char") in stored:
            scalars = present(
                Table.of(directory, events, path),
                run="run_number",
                vz="z_vtx_reco",
                is_ev_rej="is_ev_rej",
                centrality="centrality",
                pthat="pthard",
                cross_section="cross_section",
            )
            settings |= {"events": events, "scalars": scalars}
            trees.append(events)
        keys = ["run_number", "ev_id"]
        if all(Table.of(directory, tree, path).has("ev_id_ext") for tree in trees):
            keys.append("ev_id_ext")
        return settings | {"type": "flat", "keys": keys}


def _particles(tree: str, table: Table) -> Settings:
    mapping: Settings = {"tree": tree, "pt": "ParticlePt", "eta": "ParticleEta", "phi": "ParticlePhi"}
    mapping |= present(table, pid="ParticlePID", charge="ParticleCharge")
    if "pid" in mapping and "charge" not in mapping:
        mapping["computed"] = {"charge": "pdg_charge(pid)"}
    if status := present(table, status=("status", "Status")):
        mapping |= {"fields": status, "holes": _HOLES, "where": _NOT_A_DUMMY}
    return mapping
