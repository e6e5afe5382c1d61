"""ALICE's Run 3 jet-derived AO2D files, as O2Physics' JetReducedData.h and JetDerivedDataUtilities.h define them."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from jqexp.readers.base import PICOBARN, NoEvents
from jqexp.readers.indexed import Frame, frames
from jqexp.readers.presets.base import Preset, Settings, present
from jqexp.readers.table import Table

# The bits of a track's selection, and of a generated particle's flags.
_POSITIVE, _GLOBAL, _NOT_BAD = 0, 1, 5
_PHYSICAL_PRIMARY = 2
# Few tracks are bad, so where bit 5 exists it shows among the first of them.
_TRACKS_TO_LOOK_AT = 10_000
_NO_CENTRALITY = [-1, 105]
_NO_PTHAT = [999]
_MOMENTUM = {"pt": "fPt", "eta": "fEta", "phi": "fPhi"}
_SUBGENERATOR = ("fGetSubGeneratorId", "fSubGeneratorId")
_TRUTH_INDEX = ("fIndexJMcCollisions", "fIndexJMCCollisions")
# A simulation's collisions repeat their weight and their generator in this table, in case the truth is not stored.
# Since January 2025 measured collisions have it too, filled with a dummy.
_GENERATOR_COPY = "O2jcollisionmcinfo"
_DUMMY_WEIGHT = -1


class AliceO2(Preset):
    """ALICE Run 3 jet-derived AO2D files: tracks and physical primaries, without gap events.

    Each track has the fields `global_track` and `hybrid_track`, and may be both or neither.
    """

    type: Literal["alice_o2"] = "alice_o2"
    selection: ClassVar[dict[str, str]] = {
        "events": "abs(vz) < 10",
        "particles": "pt > 0.15 and abs(eta) < 0.9",
        "detector": "global_track",
    }
    options: ClassVar[set[str]] = {"hybrid_bit", "require_bit_5"}
    directories: str = "DF_*"
    """A wildcard pattern for the directories that hold the data frames."""
    events: str | None = None
    """The table of collisions. Left out, it is `O2jcollision`, or `O2jmccollision` in a file without that."""
    index: str | None = None
    """The tracks' column that gives the row of their collision. Left out, it is `fIndexJCollisions`."""
    truth_events: str | None = None
    """The table of generated collisions. Left out, it is `O2jmccollision`."""
    truth_link: Any = None
    """The column, as `branch` or `table:branch`, that gives each collision's row in `truth_events`. Left out, it is
    found in `O2jmccollisionlb` or in the table of collisions.
    """
    where: str | None = None
    """A condition on the scalars that says which events are collisions. Left out, it is `subgenerator != 0` in files
    that have that scalar, which drops the gap events. A simulation without its truth also needs a positive weight.
    """
    hybrid_bit: Literal[3, 4] | None = None
    """The bit of `fTrackSel` that marks a hybrid track: 4, or 3 in files from before August 2024. Null tells it from
    the file.
    """
    require_bit_5: bool | None = None
    """Whether to read only the tracks with bit 5 of `fTrackSel`, as files since December 2025 need. Null tells it from
    the file.
    """

    def names(self, directory: Any, path: str) -> Settings:
        filled = list(frames(directory, self.directories, path))
        if not filled:
            raise NoEvents(path)
        frame = filled[0]
        events = self.events or ("O2jcollision" if frame.find("O2jcollision") else "O2jmccollision")
        settings: Settings = {"type": "indexed", "directories": self.directories, "events": events}
        settings["scalars"] = _collision_scalars(frame.table(events))
        if frame.find(tracks := self.own_tree("detector") or self.tree or "O2jtrack"):
            settings["detector"] = self._tracks(filled, tracks, frame.table(events))
        if _has_simulated_weights(filled):
            settings = _with_generator(settings, frame, _GENERATOR_COPY)
        copied_weight = settings.get("weight")
        if frame.find(particles := self.own_tree("truth") or "O2jmcparticle"):
            settings = self._with_truth(settings, frame, particles)
        conditions = []
        if "subgenerator" in settings["scalars"]:
            # Sub-generator 0 makes the minimum-bias events that fill the gaps between the hard ones.
            conditions.append("subgenerator != 0")
        if copied_weight and settings["weight"] == copied_weight:
            # A collision that was reconstructed without a generated one has the weight 0, or in early files -1.
            settings["scalars"]["generator_weight"] = copied_weight
            conditions.append("generator_weight > 0")
        if conditions:
            settings["where"] = " and ".join(conditions)
        return settings

    def _tracks(self, filled: Sequence[Frame], tree: str, collisions: Table) -> Settings:
        mapping: Settings = {"tree": tree, "index": self.index or "fIndexJCollisions", **_MOMENTUM}
        if not filled[0].table(tree).has("fTrackSel"):
            return mapping
        # The occupancy came in the same week as today's order of the bits. Before, bit 5 meant something else.
        is_early = collisions.has("fCentrality") and not collisions.has("fTrackOccupancyInTimeRange")
        hybrid_bit = self.hybrid_bit or (3 if is_early else 4)
        mapping["fields"] = {"selection": "fTrackSel"}
        mapping["computed"] = {
            "charge": f"2 * bit(selection, {_POSITIVE}) - 1",
            "global_track": f"bit(selection, {_GLOBAL})",
            "hybrid_track": f"bit(selection, {hybrid_bit})",
        }
        required = self.require_bit_5
        if required is None:
            required = hybrid_bit == 4 and not collisions.has("fCentrality") and _uses_bit_5(filled, tree)
        if required:
            mapping["where"] = f"bit(selection, {_NOT_BAD})"
        return mapping

    def _with_truth(self, settings: Settings, frame: Frame, tree: str) -> Settings:
        particles = frame.table(tree)
        index = present(particles, index=_TRUTH_INDEX).get("index", _TRUTH_INDEX[0])
        mapping: Settings = {"tree": tree, "index": index, **_MOMENTUM}
        if particles.has("fPdgCode"):
            mapping |= {"pid": "fPdgCode", "computed": {"charge": "pdg_charge(pid)"}}
        if particles.has("fFlags"):
            mapping |= {"fields": {"flags": "fFlags"}, "where": f"bit(flags, {_PHYSICAL_PRIMARY})"}
        events, generated = settings["events"], self.truth_events or "O2jmccollision"
        settings = _with_generator(settings, frame, generated) | {"truth": mapping, "truth_events": generated}
        if events != generated and (labels := frame.find("O2jmccollisionlb")):
            settings["truth_link"] = f"{labels}:{index}"
        elif events != generated and frame.table(events).has(index):
            settings["truth_link"] = index
        return settings


def _collision_scalars(table: Table) -> Settings:
    """Files from before July 2025 have one centrality. Later ones have several, of which FT0M is the default."""
    centralities = present(
        table,
        centrality=("fCentFT0M", "fCentrality", "fCentFT0C"),
        centrality_ft0m="fCentFT0M",
        centrality_ft0c="fCentFT0C",
    )
    scalars: Settings = {name: {"branch": branch, "missing": _NO_CENTRALITY} for name, branch in centralities.items()}
    return present(table, vz="fPosZ", event_selection="fEventSel", subgenerator=_SUBGENERATOR) | scalars


def _has_simulated_weights(filled: Sequence[Frame]) -> bool:
    """Return whether any collision has a weight from a generator, and not the dummy of measured ones."""
    if not filled[0].find(_GENERATOR_COPY):
        return False
    tables = (frame.table(_GENERATOR_COPY) for frame in filled)
    return any((table.numbers("fWeight") != _DUMMY_WEIGHT).any() for table in tables if table.has("fWeight"))


def _with_generator(settings: Settings, frame: Frame, tree: str) -> Settings:
    """With the weight and the scalars that this table has from the generator."""
    found = present(
        frame.table(tree), weight="fWeight", subgenerator=_SUBGENERATOR, pthat="fPtHard", cross_section="fXsectGen"
    )
    extras: Settings = {"pthat": {"missing": _NO_PTHAT}, "cross_section": {"scale": PICOBARN}}
    scalars = {name: {"branch": f"{tree}:{branch}"} | extras.get(name, {}) for name, branch in found.items()}
    weight = scalars.pop("weight", settings.get("weight"))
    return settings | {"weight": weight, "scalars": settings["scalars"] | scalars}


def _uses_bit_5(filled: Sequence[Frame], tree: str) -> bool:
    left = _TRACKS_TO_LOOK_AT
    for frame in filled:
        table = frame.table(tree)
        selection = table.numbers("fTrackSel", 0, min(len(table), left))
        if (selection.astype(int) >> _NOT_BAD & 1).any():
            return True
        if (left := left - len(selection)) == 0:
            break
    return False
