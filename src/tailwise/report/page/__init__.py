"""The report: one HTML page that needs no other file and no network."""

from __future__ import annotations

import base64
import hashlib
import io
import json
import re
import tempfile
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import jinja2
from markupsafe import Markup, escape
from PIL import Image

from tailwise.report.claim import Claim, Verdict
from tailwise.report.contents import Contents
from tailwise.report.figure import Figure
from tailwise.report.page.answers import answers
from tailwise.report.page.cautions import data_warnings
from tailwise.report.page.glossary import explained
from tailwise.report.page.labels import label_tables
from tailwise.report.page.methods import descriptions
from tailwise.report.provenance import facts, unequal_settings
from tailwise.report.table import Table


class _Picture(NamedTuple):
    address: str
    description: str


def render(contents: Contents, written: Collection[str] | None = None) -> str:
    """The page. The figures that are `written`, by default all, lie in `figures/` beside the
    results. Any other is drawn for the page alone."""
    results = contents.results
    sections = {
        title: shown
        for title, items in contents.sections.items()
        if (shown := [item for item in items if item.name not in results.off_page])
    }
    claims_by_source: dict[str, list[Claim]] = {}
    for claim in contents.claims:
        if results.off_page.isdisjoint(claim.evidence):
            claims_by_source.setdefault(claim.source, []).append(claim)

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "picture": partial(_picture, results.path / "figures", written),
        "download": _download,
        "tally": _tally,
        "prose": _prose,
        "sentences": re.compile(r"(?<=\.) (?=[A-Z])").split,
        "facts": facts,
        "json": partial(json.dumps, indent=2, ensure_ascii=False),
    }
    environment.globals["explained"] = explained
    environment.tests["figure"] = lambda item: isinstance(item, Figure)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    script = Path(__file__).with_name("labels.js").read_text(encoding="utf-8")
    return environment.get_template("page.jinja").render(
        results=results,
        answers=list(answers(results)),
        warnings=list(data_warnings(results)),
        methods=descriptions(results),
        label_tables=label_tables(results),
        script=Markup(script),
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        sections=sections,
        claims_by_source=claims_by_source,
        titles={name: item.title for name, item in contents.items.items()},
        unequal_settings=unequal_settings(results.provenance),
    )


def _picture(folder: Path, written: Collection[str] | None, figure: Figure) -> _Picture:
    with tempfile.TemporaryDirectory() as scratch:
        if written is not None and figure.name not in written:
            figure.write(folder := Path(scratch))
        content = (folder / f"{figure.name}.png").read_bytes()
    description = "A chart, which the text above it explains."  # Older files have no other.
    with suppress(OSError):
        description = Image.open(io.BytesIO(content)).info.get("Description", description)
    return _Picture(_address("image/png", content), description)


def _download(table: Table) -> str:
    """The table's CSV file. The byte order mark tells spreadsheets that it is UTF-8."""
    return _address("text/csv", table.csv().encode("utf-8-sig"))


def _address(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _tally(claims: list[Claim]) -> list[tuple[Verdict, int]]:
    counts = Counter(claim.verdict for claim in claims)
    return [(verdict, counts[verdict]) for verdict in Verdict if counts[verdict]]


def _prose(text: str) -> Markup:
    """Escaped text, with what stands between backticks set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))
