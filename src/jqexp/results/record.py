"""What every stored record is."""

import math
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, ConfigDict, ValidatorFunctionWrapHandler, WrapValidator

Vector = list[float]
Matrix = list[list[float]]
Name = tuple[str, ...]


def _hidden_if_null(given: Any, validated: ValidatorFunctionWrapHandler) -> float:
    return math.nan if given is None else validated(given)


CentralValue = Annotated[float, WrapValidator(_hidden_if_null)]
"""Finite, unless blinding hides it. It is then null in JSON, and NaN in Python."""


class Record(BaseModel):
    """Frozen, and finite in every number."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, validate_by_name=True, serialize_by_alias=True)
    has_systematics: ClassVar[bool] = True

    def name_in_list(self) -> Name | None:
        """What tells this record from the others in a list. Systematics find its numbers by it."""
        return None
