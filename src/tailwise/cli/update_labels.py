"""`tailwise update-labels`: bring a model up to date with a new release of its vocabulary."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from tailwise.base.label_updates import why_no_new_labels
from tailwise.base.loading import open_model
from tailwise.cli import _flags, _shared
from tailwise.data.formats.options import OPTIONS, VOCABULARY_OPTIONS
from tailwise.data.vocabularies.updates import CHANGES, LabelChange
from tailwise.report.text import counted

#: The number of changes of each kind that are shown. Labels with more training rows come first.
_SHOWN = 5


def add_arguments(parser: ArgumentParser) -> None:
    _flags.add_model(parser)
    parser.add_argument(
        "--label-text",
        "--vocabulary",
        required=True,
        metavar="FILE",
        help="The whole new vocabulary: SKOS, OBO, or a table of ids and names.",
    )
    parser.add_argument(
        "--out", required=True, metavar="PATH", help="The model to write. It may be the same file."
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--all", action="store_true", help="List every change.")
    form.add_argument("--json", action="store_true", help="Print every change as JSON.")
    for name in VOCABULARY_OPTIONS:
        parser.add_argument(f"--{name.replace('_', '-')}", **OPTIONS[name])


def execute(arguments: Namespace) -> None:
    _shared.check_output(arguments.out, [arguments.label_text], "model")
    options = {name: getattr(arguments, name) for name in VOCABULARY_OPTIONS}
    model = open_model(arguments.model).update_labels(arguments.label_text, **options)
    model.save(arguments.out)
    changes = {kind: [x for x in model.label_changes_ if x.change == kind] for kind in CHANGES}
    if arguments.json:
        _shared.print_json([each._asdict() for each in model.label_changes_])
    else:
        _print(changes, None if arguments.all else _SHOWN)
    if changes["added"] and (cause := why_no_new_labels(model)):
        _shared.note(f"An added label is suggested only if another was merged into it. {cause}")
    _shared.note(f"Wrote {arguments.out}.")


def _print(changes: dict[str, list[LabelChange]], most: int | None) -> None:
    if not any(changes.values()):
        print("No label was added, renamed, merged or retired.")
    for kind, found in changes.items():
        if found:
            print(f"{kind.capitalize()}: {len(found):,}")
        for each in found[:most]:
            _shared.show(f"  {_line(each)}")
        if most and len(found) > most:
            print(f"  and {len(found) - most:,} more, which --all lists")


def _line(change: LabelChange) -> str:
    kind, label, name, rows, detail = change
    line = f"{label} ({name})" if name else label
    line += f", {counted(rows, 'training row')}" if rows else ""
    link = {"renamed": "now ", "merged": "into "}.get(kind, "")
    return f"{line}: {link}{detail}" if detail else line
