"""An output folder in which jqexp touches only what it wrote itself, and never mixes two runs.

New files are written into a staging folder. Once all are there, a journal says what is to happen, and then the old
files leave and the new ones arrive. Whoever next opens the folder finishes what a killed process left undone.
"""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from jqexp.core.errors import InputError

RESULTS = "results.json"
EARLIER = "earlier"
"""Its numbered folders hold what would otherwise have been lost."""

Hashes = dict[str, str]
_LOCK = ".jqexp.lock"
# A reader waits this many seconds for a live process to finish its renames.
_PATIENCE = 60
_LEAVING, _ARRIVING = "leaving.json", "arriving.json"


@dataclass(frozen=True)
class _Journal:
    """Files that are `leaving` go to `archive` if they were edited or if `keeps_all`, and are otherwise deleted."""

    leaving: Hashes
    arriving: list[str]
    manifest: Hashes
    archive: str
    keeps_all: bool


@dataclass(frozen=True)
class OutputFolder:
    """`manifest` names the file that lists, with their hashes, the files written so far."""

    path: Path
    manifest: str = ".jqexp-results.json"

    @property
    def _staging(self) -> Path:
        return self.path / f"{self.manifest.removesuffix('.json')}-staging"

    def written(self) -> Hashes:
        path = self.path / self.manifest
        try:
            listed = TypeAdapter(Hashes).validate_json(path.read_bytes()) if path.is_file() else {}
        except ValidationError:
            raise InputError(f"{path}: this list of jqexp's files is damaged; choose another --out") from None
        return {name: digest for name, digest in listed.items() if not {"..", "/"} & set(Path(name).parts)}

    def refuse_foreign(self, names: Iterable[str]) -> None:
        """Raise if one of these names is taken by something that jqexp did not write."""
        self.finish_interrupted()
        own = self.written()
        for name in names:
            target = self.path / name
            in_the_way = [folder for folder in target.parents if os.path.lexists(folder) and not folder.is_dir()]
            if in_the_way or (os.path.lexists(target) and name not in own):
                taken = in_the_way[0] if in_the_way else target
                raise InputError(
                    f"{taken}: jqexp did not write this file, or it was copied without {self.manifest}; "
                    "move it, or choose another --out"
                )

    @contextmanager
    def _locked(self, seconds: float) -> Iterator[None]:
        """The system releases the lock of a process that dies."""
        try:
            held = FileLock(self.path / _LOCK).acquire(timeout=seconds)
        except Timeout:
            raise InputError(f"{self.path}: another jqexp is writing here; wait, or choose another --out") from None
        with held:
            yield

    @contextmanager
    def staging(
        self, replaces: tuple[str, ...] = ("",), would_lose: Callable[["OutputFolder", Path], bool] | None = None
    ) -> Iterator[Path]:
        """An empty folder whose files, once all are written, replace the earlier ones that start with `replaces`.

        If `would_lose` says so of this folder and the staged one, all the earlier files are kept under `earlier`.
        """
        self.path.mkdir(parents=True, exist_ok=True)
        with self._locked(0):
            self._follow_journal()
            shutil.rmtree(self._staging, ignore_errors=True)
            staged = self._staging / "new"
            staged.mkdir(parents=True)
            try:
                yield staged
                self._write_journal(staged, replaces, bool(would_lose and would_lose(self, staged)))
                self._follow_journal()
            finally:
                if not self._has_journal():
                    shutil.rmtree(self._staging, ignore_errors=True)

    def finish_interrupted(self) -> None:
        if self._has_journal():
            with self._locked(_PATIENCE):
                self._follow_journal()

    def _has_journal(self) -> bool:
        return any(os.path.lexists(self._staging / name) for name in (_LEAVING, _ARRIVING))

    def _write_journal(self, staged: Path, replaces: tuple[str, ...], keeps_all: bool) -> None:
        files = [path for path in staged.rglob("*") if path.is_file()]
        new = {path.relative_to(staged).as_posix(): str(file_hash(path)) for path in files}
        archive = next(name for number in count(1) if not os.path.lexists(self.path / (name := f"{EARLIER}/{number}")))
        leaving, staying = {}, {}
        for name, digest in self.written().items():
            # A figure of a study that is gone would pass for a result of this run. An edited one is the user's.
            is_stale = name.startswith(replaces) and file_hash(self.path / name) in (digest, None)
            if name in new or is_stale or keeps_all:
                leaving[name] = digest
            else:
                staying[name] = digest
        is_edited = any(file_hash(self.path / name) not in (digest, None) for name, digest in leaving.items())
        self.refuse_foreign([*new, archive] if keeps_all or is_edited else new)
        journal = _Journal(leaving, sorted(new), staying | new, archive, keeps_all)
        self._write(self._staging / _LEAVING, asdict(journal))

    def _follow_journal(self) -> None:
        """Each step can be taken twice. `results.json` is the first file to leave and the last to arrive."""
        leaving, arriving = self._staging / _LEAVING, self._staging / _ARRIVING
        if leaving.exists():
            journal = _Journal(**json.loads(leaving.read_bytes()))
            for name in sorted(journal.leaving, key=lambda name: name != RESULTS):
                self._remove(name, journal)
            if journal.keeps_all:
                self._write(self.path / journal.archive / self.manifest, journal.leaving)
            leaving.replace(arriving)
        if arriving.exists():
            journal = _Journal(**json.loads(arriving.read_bytes()))
            for name in sorted(journal.arriving, key=lambda name: name == RESULTS):
                if (staged := self._staging / "new" / name).exists():
                    self._remove(name, journal)
                    _move(staged, self.path / name)
            self._write(self.path / self.manifest, journal.manifest)
            arriving.unlink()
            shutil.rmtree(self._staging, ignore_errors=True)
            if (archive := self.path / journal.archive).exists():
                what = "The earlier run is" if journal.keeps_all else "The files that were edited since are"
                print(f"{what} kept in {archive}", file=sys.stderr)

    def _remove(self, name: str, journal: _Journal) -> None:
        path = self.path / name
        if not os.path.lexists(path):
            return
        if journal.keeps_all or file_hash(path) != journal.leaving.get(name):
            _move(path, self.path / journal.archive / name)
        else:
            path.unlink()
        for folder in (self.path / parent for parent in Path(name).parents[:-1]):
            if not folder.is_symlink() and not any(folder.iterdir()):
                folder.rmdir()

    def _write(self, path: Path, content: object) -> None:
        temporary = self._staging / "writing.tmp"
        temporary.write_text(json.dumps(content, indent=1, sort_keys=True), encoding="utf-8")
        _move(temporary, path)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, target)


def file_hash(path: Path) -> str | None:
    """None if nothing is there, and empty for anything but a file."""
    if not path.is_file():
        return "" if os.path.lexists(path) else None
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
