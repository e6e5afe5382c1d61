"""An output folder in which jqexp touches only what it wrote itself."""

import hashlib
import json
import os
import shutil
import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from jqexp.core.errors import InputError
from jqexp.workflow.cache import writing


@dataclass(frozen=True)
class OutputFolder:
    """`manifest` names the file that lists, with their hashes, the files written so far."""

    path: Path
    manifest: str = ".jqexp-results.json"

    def refuse_foreign(self, names: Iterable[str]) -> None:
        """Raise if one of these names is taken by something that jqexp did not write."""
        own = self._written()
        for name in names:
            target = self.path / name
            in_the_way = [folder for folder in target.parents if folder.exists() and not folder.is_dir()]
            if in_the_way or (target.exists() and name not in own):
                taken = in_the_way[0] if in_the_way else target
                raise InputError(
                    f"{taken}: jqexp did not write this file, or it was copied without {self.manifest}; "
                    "move it, or choose another --out"
                )

    @contextmanager
    def staging(self, replaces: tuple[str, ...] = ("",)) -> Iterator[Path]:
        """An empty folder whose files, once all are written, replace the earlier ones that start with `replaces`."""
        self.path.mkdir(parents=True, exist_ok=True)
        prefix = f"{self.manifest.removesuffix('.json')}-staging-"
        # What a killed run left behind.
        for abandoned in self.path.glob(f"{prefix}*"):
            if not _is_running(abandoned.name.removeprefix(prefix)):
                shutil.rmtree(abandoned, ignore_errors=True)
        with TemporaryDirectory(prefix=f"{prefix}{os.getpid()}-{socket.gethostname()}-", dir=self.path) as folder:
            yield Path(folder)
            self._publish(Path(folder), replaces)

    def _publish(self, staged: Path, replaces: tuple[str, ...]) -> None:
        new = {path.relative_to(staged).as_posix(): _hash(path) for path in staged.rglob("*") if path.is_file()}
        self.refuse_foreign(new)
        old = self._written()
        self._record(old | new)
        for name in new:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (staged / name).replace(self.path / name)
        # A figure of a study that is gone would pass for a result of this run. An edited one is the user's.
        kept = {name: digest for name, digest in old.items() if not name.startswith(replaces)}
        for name in old.keys() - new.keys() - kept.keys():
            stale = self.path / name
            if stale.is_file() and _hash(stale) == old[name]:
                stale.unlink()
                if not any(stale.parent.iterdir()):
                    stale.parent.rmdir()
        self._record(kept | new)

    def _written(self) -> dict[str, str]:
        path = self.path / self.manifest
        return json.loads(path.read_bytes()) if path.is_file() else {}

    def _record(self, files: dict[str, str]) -> None:
        with writing(self.path / self.manifest) as temporary:
            temporary.write_text(json.dumps(files, indent=1, sort_keys=True))


def _is_running(owner: str) -> bool:
    """Whether the process that a staging folder is named after may be alive. One on another host may always be."""
    pid, _, rest = owner.partition("-")
    return not (pid.isdecimal() and rest.startswith(f"{socket.gethostname()}-")) or psutil.pid_exists(int(pid))


def _hash(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
