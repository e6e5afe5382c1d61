"""The result of an `information_map` study."""

from typing import Literal

from jqexp.results.base import Estimate, Name, Points, Record, StudyResult, Vector


class ViewMap(Record):
    """The `bits` of each cell alone, row by row in pT, and those of all cells `together`."""

    view: str
    bits: Points
    together: Estimate

    def name_in_list(self) -> Name:
        return (self.view,)


class InformationMapResult(StudyResult):
    """The cells lie between the edges `constituent_pt` (GeV) and `distance` from the axis."""

    type: Literal["information_map"] = "information_map"
    classes: list[str]
    constituent_pt: Vector
    distance: Vector
    maps: list[ViewMap]
