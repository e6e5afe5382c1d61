"""What a study hands over for its unbinned release."""

from dataclasses import dataclass

from jqexp.corrections.base import Correction
from jqexp.corrections.errors.unfolding import Unfolding
from jqexp.observables.base import Basis, Observable
from jqexp.observables.shapes import JetPt


@dataclass(frozen=True)
class Seen:
    """The observables that decided an unfolding, its `inputs`, and those that its study `measured`."""

    inputs: list[Observable]
    measured: list[Observable]

    def tilted(self) -> list[Observable]:
        """Each once. A basis has too many columns to tilt each."""
        listed = [each for each in [JetPt(), *self.inputs, *self.measured] if not isinstance(each, Basis)]
        return [each for number, each in enumerate(listed) if each not in listed[:number]]


@dataclass(frozen=True)
class Released:
    """The unfolding of a study's `view`, and for a ROC curve that of the `classifier` whose files have this `tag`.

    The truth jets in the range `stored_pt` are written, and those in `valid_pt` are measured. An unfolding of
    a reference class of triggers names the view that it is the `reference_of`.
    """

    view: str
    correct: Correction
    unfolding: Unfolding
    seen: Seen
    stored_pt: tuple[float, float]
    valid_pt: tuple[float, float]
    has_all_events: bool = True
    classifier: str = ""
    tag: str = ""
    reference_of: str | None = None
