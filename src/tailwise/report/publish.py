"""Put a run's data sets into the committed reference, and keep the reference's others."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from tailwise.errors import TailwiseError, file_error
from tailwise.report.labels import writing
from tailwise.report.reference import joining
from tailwise.report.reference.joining import HITS, LABELS, Part, entrants_of
from tailwise.report.reference.local_paths import copy_without_paths
from tailwise.report.reference.readme import readme
from tailwise.report.results import Results, read_table
from tailwise.report.text import listed
from tailwise.utils.files import PathLike, remove, write_text

#: Makes the tables, figures, claims and page of a folder that holds the outputs of `gather`.
Show = Callable[[Path], None]

_TIDY = ("metrics.csv", "propensities.csv", "costs.csv", "datasets.csv", "data_statistics.csv")
_FILES = (*_TIDY, "provenance.json", "claims.csv", "report.html")
_FOLDERS = ("tables", "figures")
_FORMS = {"tables": (".csv", ".md", ".tex"), "figures": (".pdf", ".png"), joining.PACKED: (".xz",)}


def publish(run: PathLike, reference: PathLike, show: Show, tables: Collection[str] = ()) -> str:
    """Replace the run's data sets in the reference, and say what changed.

    `tables` names further tidy tables, which the run may have.
    """
    run, reference = Path(run).resolve(), Path(reference).resolve()
    _check(run, reference)
    with _replacing(reference) as new:
        ours = Results(run)
        theirs = Results(reference) if (reference / "metrics.csv").exists() else None
        kept = _kept(ours, theirs) if theirs else []
        notes = [f"Published {listed(ours.finished)}.", *(_losses(ours, theirs) if theirs else ())]
        notes += [f"Kept {listed(part.name for part in kept)}."] if kept else []
        files = {*_TIDY, *tables, LABELS, "provenance.json"} - {*writing.FILES}
        clean = new.with_name("run")
        copy_without_paths(run, filter(Path.exists, (run / name for name in files)), clean)
        ours = Results(clean)
        parts = [joining.new_part(name, ours, run / HITS / name) for name in ours.finished]
        _build([*kept, *parts], ours, show, new, tables)
    return " ".join(notes)


def republish(reference: PathLike, show: Show, tables: Collection[str] = ()) -> str:
    """Make the reference's tables, figures, claims and page again from the results it keeps."""
    with _replacing(Path(reference).resolve()) as new:
        theirs = Results(Path(reference))
        if not theirs.finished:
            raise file_error(theirs.path / "datasets.csv", "lists no data set with results.")
        _build(_stored(theirs, list(theirs.finished)), theirs, show, new, tables)
        return " ".join([f"It holds {listed(theirs.finished)}.", *_withdrawn(theirs)])


@contextmanager
def _replacing(reference: Path) -> Iterator[Path]:
    """Yield a place beside the reference for a new one, and swap them if the block succeeds."""
    reference.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".publish-{reference.name}-"
    for old in reference.parent.glob(f"{prefix}*/old"):  # A swap that was killed halfway.
        if not reference.exists() and old.with_name("new").exists():
            old.rename(reference)
    with tempfile.TemporaryDirectory(prefix=prefix, dir=reference.parent) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        yield new
        write_text(new / "README.md", readme(new))
        _carry_over(reference, new)
        try:
            if reference.exists():
                reference.rename(old)
            new.rename(reference)
        except BaseException:
            if old.exists() and not reference.exists():
                old.rename(reference)
            raise


def _carry_over(reference: Path, new: Path) -> None:
    """Copy the files that someone has put into the reference to the new one."""
    for file in reference.rglob("*"):
        place = new / file.relative_to(reference)
        if (
            (file.is_symlink() or file.is_file())
            and not place.exists()
            and not _is_made(file, reference)
        ):
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, place, follow_symlinks=False)


def _is_made(file: Path, reference: Path) -> bool:
    """Whether publishing writes such a file. Each table and figure comes in all of its forms."""
    forms = _FORMS.get(file.parent.relative_to(reference).as_posix(), ())
    return file.suffix in forms and all(file.with_suffix(form).exists() for form in forms)


def _check(run: Path, reference: Path) -> None:
    for name in (*_FILES, *_FOLDERS, LABELS, HITS):
        if not (run / name).exists():
            raise file_error(run / name, "is missing, so the run cannot be published. Finish it.")
    if read_table(run / "metrics.csv").empty:
        raise file_error(run / "metrics.csv", "holds no result to publish.")
    if run.is_relative_to(reference):
        raise file_error(reference, "holds the run itself, so it cannot be replaced by it.")
    foreign = {path.name for path in reference.glob("[!.]*")} - {*_FOLDERS, "README.md"}
    if foreign and not (reference / "metrics.csv").exists():
        raise file_error(reference, f"is not a reference: it holds {min(foreign)}. Move it away.")


def _kept(run: Results, reference: Results) -> list[Part]:
    """The reference's data sets that the run leaves as they are."""
    for name in (x for x in run.provenance["config"]["datasets"] if x in reference.finished):
        trouble = run.datasets[name]["reason"]
        if name not in run.finished or (trouble and not reference.finished[name]["reason"]):
            raise TailwiseError(
                f"{name} did not finish in this run, so it cannot replace the reference's: "
                f"{trouble.rstrip('.')}. Finish it, or run again without it."
            )
    return _stored(reference, [name for name in reference.finished if name not in run.finished])


def _stored(reference: Results, names: list[str]) -> list[Part]:
    if bare := [name for name in names if name not in reference.provenance.get("runs", {})]:
        raise file_error(
            reference.path,
            f"holds {listed(bare)} without the per-row hits that its tables would need. Publish "
            "a run that has them all, or remove the folder to start a new reference.",
        )
    return [joining.kept_part(name, reference) for name in names]


def _losses(run: Results, reference: Results) -> Iterator[str]:
    for name in (name for name in run.finished if name in reference.finished):
        now = entrants_of(run, name)
        lost = [f"{x} ({y})" for x, y in entrants_of(reference, name) if (x, y) not in now]
        if lost:
            yield f"{name} no longer has {listed(lost).replace(' (default)', '')}."
    yield from _withdrawn(reference, *run.finished)


def _withdrawn(reference: Results, *again: str) -> Iterator[str]:
    for name in reference.provenance.get("runs", {}):
        if name not in (*reference.finished, *again):
            yield f"Removed {name}, which datasets.csv no longer lists."


def _build(
    parts: list[Part], latest: Results, show: Show, new: Path, tables: Collection[str]
) -> None:
    joining.require_joinable(parts)
    there = {path.name for part in parts for path in part.folder.path.glob("*.csv")}
    joining.join(parts, latest, there & {*_TIDY, *tables} - {LABELS, *writing.FILES}, new)
    show(new)
    remove(new / HITS, new / LABELS)
