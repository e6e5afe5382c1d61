"""CMS's HiForest and NanoAOD files."""

from typing import Any, ClassVar, Literal

from jqexp.core.particles import PION_MASS
from jqexp.readers.presets.base import Preset, Settings, present, same_names
from jqexp.readers.root import table_names
from jqexp.readers.table import Table

_FILTERS = "skimanalysis/HltTree"
_TRACK_TREES = tuple(f"{folder}/trackTree" for folder in ("anaTrack", "PbPbTracks", "ppTracks", "ppTrack"))
_CANDIDATE_TREES = ("pfcandAnalyzer/pfTree", "particleFlowAnalyser/pftree")
# Particle flow's own hypotheses: type 1 is a charged pion, 2 an electron and 3 a muon. All neutrals are massless.
_CANDIDATE_MASS = f"(pfId == 1) * {PION_MASS} + (pfId == 2) * pdg_mass(11) + (pfId == 3) * pdg_mass(13)"


class HiForest(Preset):
    """CMS HiForest files. The event filters become scalars of their own names."""

    type: Literal["hiforest"] = "hiforest"
    selection: ClassVar[dict[str, str]] = {
        "events": "pprimaryVertexFilter and abs(vz) < 15",
        "truth": "sube == 0",
        "detector": "highPurity",
    }
    options: ClassVar[set[str]] = {"tracks"}
    tracks: bool = False
    """Whether the detector level is the tracks. Otherwise it is the particle-flow candidates."""

    def names(self, directory: Any, path: str) -> Settings:
        events = self.first_tree(directory, path, self.tree, "hiEvtAnalyzer/HiTree")
        table = Table.of(directory, events, path)
        scalars: Settings = same_names(table, ["run", "lumi", "evt", "vz", "hiBin", "pthat"])
        if table.has("hiBin"):
            scalars["centrality"] = {"branch": "hiBin", "scale": 0.5}
        return {
            "type": "jagged",
            "tree": events,
            "scalars": scalars | _filters(directory, path),
            "truth": self._truth(directory, path),
            "detector": self._tracks(directory, path) if self.tracks else self._candidates(directory, path),
        } | present(table, weight="weight")

    def _truth(self, directory: Any, path: str) -> Settings | None:
        tree = self.own_tree("truth") or "HiGenParticleAna/hi"
        if tree not in table_names(directory):
            return None
        table = Table.of(directory, tree, path)
        computed = {}
        if table.has("pdg"):
            computed["mass"] = "pdg_mass(pid)"
        # The signal is sub-event 0. Forests from pp miniAOD have no other, and write -999.
        if table.has("sube"):
            computed["sube"] = "sube * (sube != -999)"
        mapping: Settings = {"tree": tree, "pt": "pt", "eta": "eta", "phi": "phi", "computed": computed}
        mapping["fields"] = present(table, sube="sube", status="sta")
        # The status is written only where unstable particles are.
        if table.has("sta"):
            mapping["where"] = "status == 1"
        return mapping | present(table, pid="pdg", charge="chg")

    def _tracks(self, directory: Any, path: str) -> Settings:
        tree = self.first_tree(directory, path, self.own_tree("detector"), *_TRACK_TREES)
        table = Table.of(directory, tree, path)
        mapping = {"tree": tree, "pt": "trkPt", "eta": "trkEta", "phi": "trkPhi"}
        return mapping | present(table, charge="trkCharge") | {"fields": same_names(table, ["highPurity"])}

    def _candidates(self, directory: Any, path: str) -> Settings:
        tree = self.first_tree(directory, path, self.own_tree("detector"), *_CANDIDATE_TREES)
        table = Table.of(directory, tree, path)
        mapping: Settings = {"tree": tree, "pt": "pfPt", "eta": "pfEta", "phi": "pfPhi"}
        mapping["fields"] = same_names(table, ["pfId", "highPurity"])
        named = self.detector if isinstance(self.detector, dict) else {}
        if table.has("pfM") and "e" not in named:
            mapping["mass"] = "pfM"
        elif table.has("pfId"):
            mapping["computed"] = {"mass": _CANDIDATE_MASS}
        return mapping | present(table, charge=("pfChg", "trkCharge"))


def _filters(directory: Any, path: str) -> dict[str, str]:
    """The vertex filter has its Pb-Pb name also in those pp forests that call it otherwise."""
    if _FILTERS not in table_names(directory):
        return {}
    table = Table.of(directory, _FILTERS, path)
    branches = {name: name for name in table.branches if name.isidentifier()}
    branches |= present(table, pprimaryVertexFilter=("pprimaryVertexFilter", "pPAprimaryVertexFilter"))
    return {name: f"{_FILTERS}:{branch}" for name, branch in branches.items()}


class NanoAOD(Preset):
    """CMS NanoAOD with particle-flow candidates."""

    type: Literal["nanoaod"] = "nanoaod"

    def names(self, directory: Any, path: str) -> Settings:
        tree = self.first_tree(directory, path, self.tree, "Events")
        table = Table.of(directory, tree, path)

        def collection(prefix: str) -> Settings:
            optional = present(table, mass=f"{prefix}_mass", pid=f"{prefix}_pdgId", charge=f"{prefix}_charge")
            fields = present(table, puppi=f"{prefix}_puppiWeight")
            return {name: f"{prefix}_{name}" for name in ("pt", "eta", "phi")} | optional | {"fields": fields}

        return {
            "type": "jagged",
            "tree": tree,
            "detector": collection("PFCand" if table.has("PFCand_pt") else "PFCands"),
            "truth": collection("GenCands") if table.has("GenCands_pt") else None,
            "scalars": present(table, run="run", event="event", vz="PV_z", pthat="Generator_binvar"),
        } | present(table, weight="genWeight")
