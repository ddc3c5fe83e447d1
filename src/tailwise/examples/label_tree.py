"""Parabel or Bonsai as a program that needs only omikuji.

Omikuji takes no seed, so the scores differ a little from run to run.
"""

import sys
import tempfile
from pathlib import Path

import omikuji


def main(train: str, test: str, scores: str, *settings: str) -> None:
    threads, C, trees, branches, beam = map(float, settings)
    options = omikuji.Model.default_hyper_param()
    options.linear_c, options.n_trees, options.cluster_k = C, int(trees), int(branches)
    if branches > 2:  # Bonsai's trees are shallow, and their clusters need not be balanced.
        options.cluster_balanced, options.max_depth = False, 3

    header, *lines = Path(train).read_text().splitlines()
    _, n_features, n_labels = header.split()
    lines = [line for line in lines if ":" in line]  # It refuses a row without features.
    with tempfile.NamedTemporaryFile("w") as file:
        print(len(lines), n_features, n_labels, file=file)
        print(*lines, sep="\n", file=file, flush=True)
        model = omikuji.Model.train_on_data(file.name, options, n_threads=int(threads))
    model.init_prediction_thread_pool(int(threads))  # It would take every core.

    header, *lines = Path(test).read_text().splitlines()
    with Path(scores).open("w") as out:
        print(len(lines), n_labels, file=out)
        for line in lines:
            row = [(int(at), float(x)) for at, x in (pair.split(":") for pair in line.split())]
            # Every label that the beam reaches is written, since a short list has few tail labels.
            found = model.predict(row, beam_size=int(beam), top_k=int(n_labels)) if row else []
            print(*(f"{label}:{score:.7g}" for label, score in found), file=out)


if __name__ == "__main__":
    main(*sys.argv[1:])
