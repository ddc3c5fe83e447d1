# What a whole run gathers from the data sets that could be prepared.

from tailwise.pipeline.gathering import describe_dataset, describe_left_out


def pieces(output):
    """The files that hold lines of metrics.csv (`metrics`) or of propensities.csv (`table`)."""

    def files(w):
        study, jobs = STUDIES[w.run], []
        for dataset, split in available(w.run, "labels"):
            makers = [rules.evaluate] if output == "metrics" else []
            if split == "default":
                experiments = study.datasets[dataset].experiments
                makers += [rules.fit_propensities] if output == "table" else []
                makers += [rules.sweep_propensities] if "propensity-sweep" in experiments else []
                makers += [rules.run_missing_labels] if "missing-labels" in experiments else []
            jobs += [(maker, {"dataset": dataset, "split": split}) for maker in makers]
        for dataset, _ in available(w.run, "ratings"):
            firsts = range(0, study.config["controlled"]["repeats"], REPEATS_PER_JOB)
            jobs += [(rules.run_controlled, {"dataset": dataset, "first": at}) for at in firsts]
        return [fill(getattr(maker.output, output), w, **values) for maker, values in jobs]

    return files


def statuses(w):
    specs = STUDIES[w.run].datasets.values()
    pattern = rules.prepare.output.folder
    return [fill(pattern, w, dataset=s.name, group=group) for s in specs for group in s.groups]


def audits(w):
    names = [name for name, split in available(w.run, "labels") if split == "default"]
    return [fill(rules.audit_data.output.findings, w, dataset=name) for name in names]


def all_hits(w):
    pattern = rules.evaluate.output.hits
    return [
        fill(pattern, w, dataset=name, split=split) for name, split in available(w.run, "labels")
    ]


def described_datasets(w):
    study, planned, lines = STUDIES[w.run], available(w.run, "labels"), []
    for name, each in study.datasets.items():
        its_plan = plan_of(w.run, name, "default") if (name, "default") in planned else None
        lines.append(
            describe_dataset(each, [status(w.run, name, g) for g in each.groups], its_plan)
        )
    return lines + [describe_left_out(each) for each in study.left_out]


def described_fits(w):
    lines = []
    for dataset, split in available(w.run, "labels"):
        place = {"run": w.run, "dataset": dataset, "split": split}
        for each in plan_of(w.run, dataset, split).fits.values():
            lines.append(
                {
                    "about": place | {"method": each.method, "key": each.key} | each.about,
                    "trials": [{"variant": t.variant, "seed": t.seed} for t in each.trials],
                    "ranking_usage": ranking_file(place, each, "usage"),
                    "shard_usage": shard_files(place, each.stages, "usage"),
                }
            )
    return lines


def usage_files(w):
    return sorted({f for x in described_fits(w) for f in (x["ranking_usage"], *x["shard_usage"])})
