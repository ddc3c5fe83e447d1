"""Build tables with a real LaTeX."""

import re
import shutil
import subprocess

import pytest

from tailwise.report.latex import render

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
_FAULTS = r"^(?:!|Overfull|Missing character|LaTeX Warning: Float too large).*|\S+\.\d+pk"


def faults(folder, source, passes=1):
    """What LaTeX complains of in a document, and any bitmap font. It leaves paper.pdf."""
    (folder / "paper.tex").write_text(source)
    for _ in range(passes):
        command = ["pdflatex", "-interaction=batchmode", "-no-shell-escape", "paper.tex"]
        subprocess.run(command, cwd=folder, capture_output=True, timeout=300, check=False)
    log = (folder / "paper.log").read_text(errors="replace")
    assert "Output written on paper.pdf" in log, log[-2000:]
    return re.findall(_FAULTS, log, re.MULTILINE)


def document(folder, tables, options):
    """A document of the tables, with only the packages that their first lines name."""
    packages, body = set(), []
    for table in tables:
        text = render(table)
        (folder / f"{table.name}.tex").write_text(text, encoding="ascii")
        needs = re.match(r"% Needs (.*?)\.", text)[1].split(" and ")
        packages.update(needs)
        body.append(rf"\input{{{table.name}.tex}}\clearpage")
    head = rf"\documentclass[{options}]{{article}}\usepackage{{{','.join(sorted(packages))}}}"
    strict = r"\tracinglostchars=1 \hfuzz=0pt \vfuzz=0pt"
    return "\n".join([head, strict, r"\begin{document}\listoftables", *body, r"\end{document}"])
