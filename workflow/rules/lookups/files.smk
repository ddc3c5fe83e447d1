# From a job's wildcards to the files that it reads.

import uuid

RULES = ("plug-in", "macro-f", "coverage")
REPEATS_PER_JOB = 9
ATTEMPT = uuid.uuid4().hex


def fill(pattern, w, **values):
    return str(pattern).format(**dict(w.items()) | values)


def own_files(w):
    return spec(w).own_files()


def present_files(w):
    """The local files behind a data set, so that changing one reruns what depends on it."""
    if spec(w).own:
        return [path for path in own_files(w) if Path(path).is_file()]
    if w.dataset in catalogue.CATALOGUE:
        return catalogue.in_mirror(w.dataset, STUDIES[w.run].mirror)
    return []


def download_attempt(w):
    """A new value after a failed download, so that every run tries it again."""
    record = Path(fill(rules.download.output.record, w))
    last = read_json(record) if record.exists() else {"reason": "not tried"}
    return ATTEMPT if last["reason"] else last["attempt"]


def data_file(w):
    split = w.get("split", "default")
    if split in ROW_SHARES:
        return fill(rules.sample_rows.output.sample, w)
    return f"{prepared(w.run, w.dataset, catalogue.group_of(split))}/{split}.data"


def shard_files(w, stages, output="parts"):
    pattern = getattr(rules.fit_shard.output, output)
    return [
        fill(
            pattern,
            w,
            method=each.method,
            stage=each.name,
            key=each.key,
            shard=at,
            shards=each.shards,
        )
        for each in stages
        for at in range(each.shards)
    ]


def label_set_files(w):
    names = [name for name in fit(w).label_sets if name != "all"]
    return [fill(rules.split_head_tail.output.label_set, w, name=name) for name in names]


def ranking_file(w, of_fit, output="rankings", **values):
    pattern = getattr(rules.rank.output, output)
    return fill(pattern, w, method=of_fit.method, key=of_fit.key, **values)


def entries(w):
    """What `evaluate` judges: (method, variant, seed, labels, tail fraction, file, ranking)."""
    found = []
    for each in plan(w).fits.values():
        ruled = fill(rules.apply_rules.output.rankings, w, method=each.method, key=each.key)
        for trial in each.trials:
            for labels, name in each.judged_on(trial).items():
                scope = trial.seed, labels, trial.tail_fraction
                found.append((each.method, trial.variant, *scope, ranking_file(w, each), name))
                if trial.variant == "default" and each in plan(w).with_rules:
                    found += [(each.method, by, *scope, ruled, f"{by}/{name}") for by in RULES]
    return sorted(found)


def swept_fits(w):
    return plan(w).headline_fits(spec(w).seeds[0])


def repeats_from(w):
    last = min(int(w.first) + REPEATS_PER_JOB, setting("controlled")(w)["repeats"])
    return list(range(int(w.first), last))
