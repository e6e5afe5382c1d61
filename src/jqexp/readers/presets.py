"""The experiments' layouts: names for the three ROOT readers, chosen by looking at the file."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, Literal

from pydantic import ValidationError

from jqexp.core.errors import InputError
from jqexp.core.plugins import first_error, make_plugin
from jqexp.readers.base import Contents, Entries, Reader
from jqexp.readers.indexed import frames
from jqexp.readers.root import Table, open_root, table_names

Settings = dict[str, Any]


class Preset(Reader):
    """Any key of the underlying reader overrides the preset; mappings are merged, and null removes a name."""

    selection: ClassVar[dict[str, str]] = {}
    """The cuts that analyses of this layout usually start from."""
    tree: str | None = None
    truth: Settings | list[Settings] | None = None
    detector: Settings | list[Settings] | None = None
    weight: Any = None
    scalars: Settings = {}

    @abstractmethod
    def names(self, directory: Any, path: str) -> Settings:
        """The underlying reader's settings for this file."""

    def adapted(self, path: str) -> Reader:
        with open_root(path) as directory:
            settings = self.names(directory, path)
        for name in self.model_fields_set - {"type", "tracks"}:
            given, found = getattr(self, name), settings.get(name)
            merged = isinstance(given, dict) and isinstance(found, dict)
            settings[name] = {k: v for k, v in (found | given).items() if v is not None} if merged else given
        try:
            return make_plugin({name: value for name, value in settings.items() if value is not None}, "reader")
        except ValidationError as failure:
            raise InputError(f"{path}: as {self.type}: {first_error(failure)}") from None

    def is_preset(self) -> bool:
        return True

    def collection_fields(self) -> dict[str, set[str]]:
        return {level: {"pt", "eta", "phi", "mass", "pid", "charge"} for level in ("truth", "detector")}

    def scalar_names(self) -> set[str]:
        return set(self.scalars)

    def scan(self, path: str) -> Contents:
        return self.adapted(path).scan(path)

    def read(self, path: str, start: int, stop: int) -> Entries:
        return self.adapted(path).read(path, start, stop)

    def first_tree(self, directory: Any, path: str, *candidates: str | None) -> str:
        present = table_names(directory)
        for name in filter(None, candidates):
            if name in present:
                return name
        wanted = " or ".join(f"'{name}'" for name in filter(None, candidates))
        raise InputError(f"{path}: no tree {wanted}, as {self.type} has; the file has: {', '.join(present) or 'none'}")

    def own_tree(self, level: str) -> str | None:
        """The tree that the config gives for one level, if any."""
        mapping = getattr(self, level)
        return mapping.get("tree") if isinstance(mapping, dict) else None


def _present(table: Table, **branches: str) -> dict[str, str]:
    return {name: branch for name, branch in branches.items() if table.has(branch)}


def _named(table: Table, branches: Iterable[str]) -> dict[str, str]:
    return _present(table, **{branch: branch for branch in branches})


class HiForest(Preset):
    """CMS HiForest: particle-flow candidates, or with `tracks` the tracks. Filters become scalars of their names."""

    type: Literal["hiforest"] = "hiforest"
    selection: ClassVar[dict[str, str]] = {"events": "abs(vz) < 15", "truth": "sube == 0", "detector": "highPurity"}
    tracks: bool = False

    def names(self, directory: Any, path: str) -> Settings:
        present = table_names(directory)
        events = self.first_tree(directory, path, self.tree, "hiEvtAnalyzer/HiTree")
        table = Table.of(directory, events, path)
        scalars: Settings = _named(table, ["run", "lumi", "evt", "vz", "hiBin", "pthat"])
        scalars |= {"centrality": {"branch": "hiBin", "scale": 0.5}} if table.has("hiBin") else {}
        if (filters := "skimanalysis/HltTree") in present:
            scalars |= {name: f"{filters}:{name}" for name in directory[filters].keys() if name.isidentifier()}  # noqa: SIM118
        truth = None
        if (generated := self.own_tree("truth") or "HiGenParticleAna/hi") in present:
            own = Table.of(directory, generated, path)
            truth = {"tree": generated, "pt": "pt", "eta": "eta", "phi": "phi", "fields": _named(own, ["sube"])}
            truth |= _present(own, pid="pdg", charge="chg")
        settings = {"type": "jagged", "tree": events, "scalars": scalars, "truth": truth}
        return settings | {"detector": self._detector(directory, path)} | _present(table, weight="weight")

    def _detector(self, directory: Any, path: str) -> Settings:
        if self.tracks:
            candidates = (f"{folder}/trackTree" for folder in ("anaTrack", "PbPbTracks", "ppTracks", "ppTrack"))
        else:
            candidates = (name for name in ("pfcandAnalyzer/pfTree", "particleFlowAnalyser/pftree"))
        tree = self.first_tree(directory, path, self.own_tree("detector"), *candidates)
        table, prefix = Table.of(directory, tree, path), "trk" if self.tracks else "pf"
        momentum = {name.lower(): prefix + name for name in ("Pt", "Eta", "Phi")}
        return (
            {"tree": tree, "fields": _named(table, ["pfId", "highPurity"])}
            | momentum
            | _present(table, charge="trkCharge")
        )


class NanoAOD(Preset):
    """CMS NanoAOD with particle-flow candidates."""

    type: Literal["nanoaod"] = "nanoaod"

    def names(self, directory: Any, path: str) -> Settings:
        tree = self.first_tree(directory, path, self.tree, "Events")
        table = Table.of(directory, tree, path)

        def collection(prefix: str) -> Settings:
            optional = _present(table, mass=f"{prefix}_mass", pid=f"{prefix}_pdgId", charge=f"{prefix}_charge")
            fields = _present(table, puppi=f"{prefix}_puppiWeight")
            return {name: f"{prefix}_{name}" for name in ("pt", "eta", "phi")} | optional | {"fields": fields}

        return {
            "type": "jagged",
            "tree": tree,
            "detector": collection("PFCand" if table.has("PFCand_pt") else "PFCands"),
            "truth": collection("GenCands") if table.has("GenCands_pt") else None,
            "scalars": _present(table, run="run", event="event", vz="PV_z"),
        } | _present(table, weight="genWeight")


class Delphes(Preset):
    """Delphes: stable generated particles, and the union of the three energy-flow collections."""

    type: Literal["delphes"] = "delphes"

    def names(self, directory: Any, path: str) -> Settings:
        tree = self.first_tree(directory, path, self.tree, "Delphes")
        table = Table.of(directory, tree, path)

        def collection(prefix: str, pt: str, **optional: str) -> Settings:
            angles = {"pt": f"{prefix}.{pt}", "eta": f"{prefix}.Eta", "phi": f"{prefix}.Phi"}
            return angles | _present(table, **{name: f"{prefix}.{leaf}" for name, leaf in optional.items()})

        truth = collection("Particle", "PT", mass="Mass", pid="PID", charge="Charge")
        detector = [collection("EFlowTrack", "PT", charge="Charge")]
        detector += [collection(name, "ET") for name in ("EFlowPhoton", "EFlowNeutralHadron")]
        return {
            "type": "jagged",
            "tree": tree,
            "truth": truth | {"fields": {"status": "Particle.Status"}, "where": "status == 1"}
            if table.has("Particle.PT")
            else None,
            "detector": detector if table.has("EFlowTrack.PT") else None,
        } | _present(table, weight="Event.Weight")


class AliceRun2(Preset):
    """ALICE Run 2 particle trees."""

    type: Literal["alice_run2"] = "alice_run2"
    selection: ClassVar[dict[str, str]] = {
        "events": "is_ev_rej == 0 and abs(vz) < 10",
        "particles": "pt > 0.15 and abs(eta) < 0.9",
    }
    keys: list[str] | None = None
    events: str | None = None

    def names(self, directory: Any, path: str) -> Settings:
        present = table_names(directory)
        folder = "PWGHF_TreeCreator/" if any(name.startswith("PWGHF_TreeCreator/") for name in present) else ""
        levels = {"detector": self.tree or f"{folder}tree_Particle", "truth": f"{folder}tree_Particle_gen"}
        levels = {level: self.own_tree(level) or tree for level, tree in levels.items()}
        self.first_tree(directory, path, *levels.values())
        momentum = {name.lower(): f"Particle{name}" for name in ("Pt", "Eta", "Phi")}
        settings: Settings = {level: momentum | {"tree": tree} for level, tree in levels.items() if tree in present}
        trees = [mapping["tree"] for mapping in settings.values()]
        if (events := self.events or f"{folder}tree_event_char") in present:
            named = {"run": "run_number", "vz": "z_vtx_reco", "is_ev_rej": "is_ev_rej", "centrality": "centrality"}
            settings |= {"events": events, "scalars": _present(Table.of(directory, events, path), **named)}
            trees.append(events)
        extended = all(Table.of(directory, tree, path).has("ev_id_ext") for tree in trees)
        return settings | {"type": "flat", "keys": ["run_number", "ev_id", *["ev_id_ext"] * extended]}


class AliceO2(Preset):
    """ALICE Run 3 jet-derived AO2D files. A track's `selection` has bit 1 for global and bit 4 for hybrid."""

    type: Literal["alice_o2"] = "alice_o2"
    selection: ClassVar[dict[str, str]] = {
        "events": "abs(vz) < 10",
        "particles": "pt > 0.15 and abs(eta) < 0.9",
        "detector": "bit(selection, 1)",
    }
    directories: str = "DF_*"
    events: str | None = None
    index: str | None = None
    truth_events: str | None = None
    truth_link: Any = None

    def names(self, directory: Any, path: str) -> Settings:
        filled = frames(directory, self.directories, path)
        if not filled:
            raise InputError(f"{path}: no events: its directories are empty")
        frame, momentum = filled[0], {name.lower(): f"f{name}" for name in ("Pt", "Eta", "Phi")}
        events = self.events or ("O2jcollision" if frame.find("O2jcollision") else "O2jmccollision")
        scalars = _present(frame.table(events), vz="fPosZ", centrality="fCentFT0M", event_selection="fEventSel")
        settings: Settings = {"type": "indexed", "directories": self.directories, "events": events, "scalars": scalars}
        if frame.find(tracks := self.own_tree("detector") or self.tree or "O2jtrack"):
            fields = _present(frame.table(tracks), selection="fTrackSel")
            settings["detector"] = momentum | {
                "tree": tracks,
                "index": self.index or "fIndexJCollisions",
                "fields": fields,
            }
        if frame.find(particles := self.own_tree("truth") or "O2jmcparticle"):
            own, generated = frame.table(particles), self.truth_events or "O2jmccollision"
            index = next(iter(_named(own, ["fIndexJMcCollisions", "fIndexJMCCollisions"])), "fIndexJMcCollisions")
            settings["truth"] = momentum | {"tree": particles, "index": index} | _present(own, pid="fPdgCode")
            known = _present(frame.table(generated), weight="fWeight", pthat="fPtHard")
            scalars |= {"pthat": f"{generated}:fPtHard"} if "pthat" in known else {}
            settings |= {"truth_events": generated, "weight": f"{generated}:fWeight" if "weight" in known else None}
            if events != generated and (labels := frame.find("O2jmccollisionlb")):
                settings["truth_link"] = f"{labels}:{index}"
            elif events != generated and frame.table(events).has(index):
                settings["truth_link"] = index
        return settings
