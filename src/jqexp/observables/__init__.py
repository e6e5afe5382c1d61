"""Pure functions of jets."""

from jqexp.observables.base import Basis, Observable
from jqexp.observables.efps import efp
from jqexp.observables.subjettiness import nsubjettiness

__all__ = ["Basis", "Observable", "efp", "nsubjettiness"]
