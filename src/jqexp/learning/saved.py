"""Trained models as files: a NumPy archive of plain arrays, with no pickled code in it."""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from jqexp.core.errors import InputError
from jqexp.core.plugins import make_plugin
from jqexp.learning.base import Classifier, Parameters

FORMAT_VERSION = 1


@dataclass(frozen=True)
class TrainedModel:
    """A classifier's parameters for each fold, and the seed that assigned events to the folds.

    One that `has_kept_z` learned with z over the constituents that a threshold had left, and must be given that z.
    """

    classifier: Classifier
    folds: list[Parameters]
    seed: int
    has_kept_z: bool = False

    def save(self, path: Path) -> None:
        header = {
            "format": FORMAT_VERSION,
            "classifier": self.classifier.settings(),
            "folds": len(self.folds),
            "seed": self.seed,
            "has_kept_z": self.has_kept_z,
        }
        arrays = {f"{fold}/{name}": array for fold, each in enumerate(self.folds) for name, array in each.items()}
        entries: dict[str, Any] = arrays | {"header": np.array(json.dumps(header))}
        np.savez_compressed(path, **entries)

    @classmethod
    def load(cls, path: Path) -> "TrainedModel":
        try:
            with np.load(path) as archive:
                header = json.loads(str(archive["header"]))
                if header["format"] > FORMAT_VERSION:
                    raise InputError("it was written by a newer jqexp")
                folds: list[Parameters] = [{} for _ in range(header["folds"])]
                for key in set(archive.files) - {"header"}:
                    fold, _, name = key.partition("/")
                    folds[int(fold)][name] = archive[key]
            return cls(_classifier(header["classifier"]), folds, header["seed"], header.get("has_kept_z", True))
        except (OSError, EOFError, KeyError, ValueError, ValidationError, zipfile.BadZipFile) as cause:
            raise InputError(f"{path}: cannot load this model: {str(cause).splitlines()[0]}") from None


def _classifier(settings: dict[str, Any]) -> Classifier:
    """A file spells out every key. So a particle network without `pairwise` was trained without those inputs."""
    classifier = make_plugin(settings, "classifier")
    if "pairwise" in classifier.config_keys() and "pairwise" not in settings:
        return classifier.model_copy(update={"pairwise": False})
    return classifier
