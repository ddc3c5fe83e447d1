"""The report: one HTML page that needs no other file and no network."""

from __future__ import annotations

import base64
import hashlib
import json
import re
import tempfile
from collections import Counter
from collections.abc import Collection
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from tailwise.report.claim import Claim, Verdict
from tailwise.report.contents import Contents
from tailwise.report.figure import Figure
from tailwise.report.page.answers import answers
from tailwise.report.page.cautions import data_warnings
from tailwise.report.page.labels import label_tables
from tailwise.report.provenance import facts, unequal_settings

#: A table with more rows than this starts folded.
_OPEN_UP_TO_ROWS = 70


def render(contents: Contents, written: Collection[str] | None = None) -> str:
    """The page. The pictures that are `written`, by default all, lie in `figures/` beside the
    results. It draws any other."""
    results = contents.results
    sections = {
        title: shown
        for title, items in contents.sections.items()
        if (shown := [item for item in items if item.name not in results.off_page])
    }
    groups: dict[str, list[Claim]] = {}
    for claim in contents.claims:
        if results.off_page.isdisjoint(claim.evidence):
            groups.setdefault(claim.source, []).append(claim)

    def picture(figure: Figure) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            folder = results.path / "figures"
            if written is not None and figure.name not in written:
                figure.write(folder := Path(scratch))
            content = (folder / f"{figure.name}.png").read_bytes()
        return f"data:image/png;base64,{base64.b64encode(content).decode()}"

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"picture": picture, "tally": _tally, "prose": _prose}
    environment.filters["sentences"] = re.compile(r"(?<=\.) (?=[A-Z])").split
    environment.filters["facts"] = facts
    environment.filters["json"] = lambda value: json.dumps(value, indent=2, ensure_ascii=False)
    environment.tests["figure"] = lambda item: isinstance(item, Figure)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    script = Path(__file__).with_name("labels.js").read_text(encoding="utf-8")
    return environment.get_template("page.jinja").render(
        results=results,
        answers=list(answers(results)),
        warnings=list(data_warnings(results)),
        label_tables=label_tables(results),
        script=Markup(script),
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        sections=sections,
        groups=groups,
        titles={name: item.title for name, item in contents.items.items()},
        ran=[name for name in results.datasets if not results.not_run(name)],
        provenance=results.provenance,
        unequal_settings=unequal_settings(results.provenance),
        open_up_to=_OPEN_UP_TO_ROWS,
    )


def _tally(claims: list[Claim]) -> list[tuple[Verdict, int]]:
    counts = Counter(claim.verdict for claim in claims)
    return [(verdict, counts[verdict]) for verdict in Verdict if counts[verdict]]


def _prose(text: str) -> Markup:
    """Escaped text, with what stands between backticks set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))
