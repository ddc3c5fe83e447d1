"""`tailwise init`: write a starter config."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from tailwise.cli import _shared
from tailwise.cli._shared import CONFIG, workflow_root
from tailwise.errors import TailwiseError, file_error
from tailwise.utils.files import write_text

_FILES = "train", "test", "label_text"

_STARTER = """\
# `tailwise run` reads this file. `tailwise init --defaults` prints every setting.

# Your data: a table (CSV, JSON Lines, Parquet, Excel), XC or LibSVM text, ARFF, .npz or .mat.
# Without a test file, a fifth of the rows is held out. Without any data, the demo runs.
# To hold out the latest rows, or whole groups: `options: {{date_column: …, group_column: …}}`.
{data}
# Labels' names help most with rare labels. Beside `train`, `label_text` is a vocabulary (SKOS, OBO
# or a table of ids and names), or `names`. The experiment `label-text` shows the gain.

methods: [br, centroid, pooled]
seeds: [0]
# `equal-terms` tunes every method alike on validation rows. It takes about ten fits of each.
experiments: [equal-terms, rules]
# They are tuned for all labels, and the report gives their results on the rare labels, the tail,
# beside that. To tune for the tail, write `tail` here and under `final`. The method `tail`, which
# ranks no other labels, can then take part too.
equal_terms:
  labels: [all]
# `tailwise run final` fits the method with the best `metric` on all your rows.
final:
  labels: all
  metric: nDCG@5

# Your method: a scikit-learn style class, installed or in this folder, or any program.
# plugins:
#   ridge: {{class: sklearn.linear_model.RidgeClassifier, settings: {{alpha: 1.0}}}}
#   mine: {{command: "python mine.py {{train}} {{test}} {{scores}}"}}

# Your predictions for the test rows, from any tool.
# predictions:
#   my-tool: {{files: {{mine: scores.txt}}}}
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", default=CONFIG, help=f"Default: {CONFIG}.")
    parser.add_argument("--train", metavar="FILE", help="Your training file.")
    parser.add_argument("--test", metavar="FILE", help="Your test file.")
    parser.add_argument(
        "--label-text",
        metavar="FILE",
        help="Your vocabulary, or `names` to take the labels' own names as their text.",
    )
    parser.add_argument(
        "--defaults", action="store_true", help="Print every setting and its default instead."
    )
    _shared.add_reader_options(parser)


def execute(arguments: Namespace) -> None:
    if arguments.defaults:
        print((workflow_root() / "config.yaml").read_text(encoding="utf-8"), end="")
        return
    files = {key: getattr(arguments, key) for key in _FILES if getattr(arguments, key)}
    options = _shared.reader_options(arguments)
    if (files or options) and "train" not in files:
        raise TailwiseError(f"`{next(iter(files | options))}` needs --train.")
    files |= {"options": options} if options else {}
    path = Path(arguments.path, CONFIG) if Path(arguments.path).is_dir() else Path(arguments.path)
    if path.exists():
        raise file_error(path, "already exists, and was left as it is.")
    lines = ["data:", "  mine:"]
    for key, file in (files or {"train": "train.csv", "test": "test.csv"}).items():
        lines.append(f"    {key}: {json.dumps(file, ensure_ascii=False)}")
    write_text(path, _STARTER.format(data="\n".join(x if files else f"# {x}" for x in lines)))
    flag = "" if path == Path(CONFIG) else f" --configfile {path}"
    print(f"Wrote {path}. Edit it, then start with: tailwise run{flag}")
    print(f"To end with a model that is ready for use: tailwise run final{flag}")
