"""Say which methods are left out because a data set lacks the text for them."""

from __future__ import annotations

from collections.abc import Mapping

from tailwise.experiments.contract import Trial
from tailwise.report.text import listed


def left_out(trials: Mapping[str, list[Trial]]) -> str:
    """A sentence for each reason. A method's own name stands for its variants too."""
    sentences = []
    for reason, unfit in trials.items():
        whole = {x.method for x in unfit if x.variant == "default"}
        names = {x.method if x.method in whole else f"{x.method} ({x.variant})" for x in unfit}
        sentences.append(f"Left out {listed(sorted(names))}: {reason}.")
    return " ".join(sentences)
