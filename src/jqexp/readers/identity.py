"""Telling input files apart."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from jqexp.readers.base import Contents
from jqexp.readers.locations import file_system

_SAMPLED_BYTES = 1 << 16
_SAMPLED_PLACES = 8
_BLOCK_BYTES = 1 << 22
_HASH_BYTES = 16


@dataclass(frozen=True)
class Identities:
    """The files of one run, as they are met."""

    _path_of_identity: dict[str, str] = field(default_factory=dict)
    _identity_of_salt: dict[str, str] = field(default_factory=dict)

    def identify(self, path: str, size: int, contents: Contents) -> tuple[str, str]:
        """The file's identity, which only its copies share, and the salt of its event ids. Both survive a move.

        Hashing terabytes of ROOT files would take hours. Their UUID tells them apart, so they are read whole only
        where two seem to be copies.

        The salt decides each event's fold. It must stay as it is in every release, or a saved model would take the
        jets that it learned from for held-out ones.
        """
        sampled = _sampled_hash(path, size)
        identity = sampled if contents.has_uuid else _whole_hash(path)
        original = self._path_of_identity.setdefault(identity, path)
        if contents.has_uuid and original != path and (whole := _whole_hash(path)) != _whole_hash(original):
            identity = whole
        salt = contents.seed or sampled
        if self._identity_of_salt.setdefault(salt, identity) != identity:
            salt = identity
        return identity, salt


def _opened(path: str) -> Any:
    system, name = file_system(path)
    return system.open(name, "rb", cache_type="none")


def _sampled_hash(path: str, size: int) -> str:
    """Of the size and of blocks spread over the file. The first holds a ROOT file's UUID."""
    digest = hashlib.blake2b(str(size).encode(), digest_size=_HASH_BYTES)
    with _opened(path) as stream:
        for place in np.linspace(0, max(size - _SAMPLED_BYTES, 0), _SAMPLED_PLACES, dtype=np.int64):
            stream.seek(int(place))
            digest.update(stream.read(_SAMPLED_BYTES))
    return digest.hexdigest()


def _whole_hash(path: str) -> str:
    digest = hashlib.blake2b(digest_size=_HASH_BYTES)
    with _opened(path) as stream:
        while block := stream.read(_BLOCK_BYTES):
            digest.update(block)
    return digest.hexdigest()
