"""Synthetic files with the layouts of EURLEX57K's and LF-AmazonTitles-131K's archives."""

import gzip
import io
import json
import zipfile


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def acts_archive(acts):
    """`acts` maps `train/ID` to a header, recitals, articles, attachments and concepts."""
    keys, members = ("header", "recitals", "main_body", "attachments", "concepts"), {}
    for name, values in acts.items():
        part, celex = name.split("/")
        act = {"celex_id": celex, "title": "Not read"} | dict(zip(keys, values, strict=True))
        members[f"dataset/{name}.json"] = json.dumps(act)
        members[f"__MACOSX/dataset/{part}/._{celex}.json"] = b"\0\5\26\7"
    return zipped(members)


def product_files(train, test, titles, pairs):
    """A row is a title and its labels' numbers, and a pair a test row's and a label's number."""

    def lines(prefix, rows):
        items = (
            {"uid": f"{prefix}{999 - at}", "title": title, "content": "Not read"}
            | {"target_ind": labels, "target_rel": [1.0] * len(labels)}
            for at, (title, labels) in enumerate(rows)
        )
        return gzip.compress("".join(json.dumps(item) + "\n" for item in items).encode())

    return {
        "trn.json.gz": lines("A", train),
        "tst.json.gz": lines("B", test),
        "lbl.json.gz": lines("L", [(title, []) for title in titles]),
        "filter_labels_train.txt": b"0 0\n",
        "filter_labels_test.txt": "".join(f"{row} {label}\n" for row, label in pairs).encode(),
    }


def products_archive(files):
    return zipped({f"LF-Amazon-131K/{name}": content for name, content in files.items()})
