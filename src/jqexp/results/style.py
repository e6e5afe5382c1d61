"""The text on figures."""

from typing import Literal

from pydantic import PositiveFloat

from jqexp.core.plugins import Model


class Style(Model):
    """Nothing is claimed by default: no collaboration, no collision system and no energy.

    `label` is a status such as "Work in progress", `system` is for example "Pb-Pb", and `sqrt_s_nn` is in TeV.
    `jets` names the kind of jet; it defaults to "charged-particle" where every view is charged.
    """

    experiment: Literal["ALICE", "ATLAS", "CMS", "STAR", "sPHENIX", "none"] | None = None
    label: str = ""
    system: str = ""
    sqrt_s_nn: PositiveFloat | None = None
    centrality: str = ""
    jets: str = ""
