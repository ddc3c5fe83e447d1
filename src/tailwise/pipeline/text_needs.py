"""Which methods a data set lacks the text for."""

from __future__ import annotations

from collections.abc import Mapping

from tailwise.experiments.contract import Trial
from tailwise.base.method import Method
from tailwise.report.text import listed


def unmet_need(method: Method, *, label_text: bool, raw_text: bool = True) -> str:
    """Why the method cannot be fitted on data with or without these, or "" if it can."""
    encoder = method.with_best_params().encoder_name()
    if (method.needs_label_text or encoder) and not label_text:
        return "the labels have no text (see `label_text`)"
    return "an encoder needs the rows' raw text" if encoder and not raw_text else ""


def left_out(trials: Mapping[str, list[Trial]]) -> str:
    """A sentence for each reason. A method's own name stands for its variants too."""
    sentences = []
    for reason, unfit in trials.items():
        whole = {x.method for x in unfit if x.variant == "default"}
        names = {x.method if x.method in whole else f"{x.method} ({x.variant})" for x in unfit}
        sentences.append(f"Left out {listed(sorted(names))}: {reason}.")
    return " ".join(sentences)
