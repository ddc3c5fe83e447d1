from collections import Counter

from tailwise.cli.run import workflow_root
from tailwise.pipeline.plan import Plan
from tailwise.pipeline.study import load_studies
from tailwise.pipeline.trials import splits_of

SMALL = {"rows": 5000, "features": 2000, "labels": 150, "nonzeros": 300_000, "positives": 12_000}
LARGE = {
    "rows": 490_000,
    "features": 136_000,
    "labels": 670_000,
    "nonzeros": 37 * 10**6,
    "positives": 3 * 10**6,
}


def plan(size=SMALL, **overrides):
    study = load_studies(workflow_root(), {"datasets": ["bibtex"], **overrides})["paper"]
    status = {"size": size | {"test_rows": 2500}, "text": False, "seen_labels": size["labels"]}
    return Plan(study, "bibtex", "default", status)


def test_seeds_and_sweeps_share_the_head_classifiers():
    found = plan(
        methods=["tail"], experiments=["sweeps", "ablations"], sweeps={"neighbours": [1, 3, 5]}
    )
    stages = Counter(stage.name for stage in found.stages.values())
    assert stages["heads"] == 1
    assert stages["labels"] == 3 * (1 + 2 + 3 + 2 + 3)


def test_a_method_that_ignores_the_cut_is_fitted_once_for_every_tail_size():
    (fit,) = plan(methods=["fastxml"], seeds=[0], experiments=["tail-sizes"]).fits.values()
    assert fit.label_sets == ["all", "tail@0.1", "tail@0.2", "tail@0.3", "tail@0.4"]


def test_a_method_that_ignores_the_seed_runs_once():
    (fit,) = plan(methods=["br"], seeds=[4, 5], experiments=[]).fits.values()
    assert [trial.seed for trial in fit.trials] == [4]


def test_shards_and_memory_follow_the_size_and_grow_on_a_retry():
    small, large = (
        next(iter(plan(size, methods=["br"], experiments=[]).stages.values()))
        for size in (SMALL, LARGE)
    )
    assert small.shards == 1 < large.shards
    assert small.needs.threads == 1 < large.needs.threads
    assert small.needs.mem_mb(1, 1) < large.needs.mem_mb(1, 1)
    assert large.needs.mem_mb(2, 3) == 4 * large.needs.mem_mb(2, 1)
    assert large.needs.runtime(2) == 2 * large.needs.runtime(1)


def test_only_sets_of_labels_are_cut_to_shares_of_their_rows():
    datasets = load_studies(workflow_root(), {})["paper"].datasets
    assert splits_of(datasets["bibtex"], "default") == ["default", "rows25", "rows50"]
    assert splits_of(datasets["coat"], "default") == ["default"]


def test_a_candidate_for_validation_gets_room_for_its_whole_model():
    choice, fit = plan(
        LARGE, methods=["br"], settings={"br": {"C": [1, 3]}}, experiments=[]
    ).stages.values()
    assert choice.needs.mem_mb(1, 1) > fit.needs.mem_mb(1, 1) + 3000


def test_no_job_asks_for_over_16_gib_at_the_size_of_wiki10():
    size = dict(zip(SMALL, (14_146, 101_938, 30_938, 9_526_572, 263_705), strict=True))
    stages = plan(size, seeds=[0], experiments=["tuned"]).stages.values()
    assert max(each.needs.mem_mb(each.needs.threads, 1) for each in stages) < 16 * 1024


def test_a_job_gets_no_threads_that_its_tasks_cannot_use():
    stages = plan(LARGE, methods=["pdsparse", "fastxml"], seeds=[0], experiments=[]).stages.values()
    serial = [each for each in stages if each.name == "choice" or each.method == "pdsparse"]
    assert [each.needs.threads for each in serial] == [1] * 4
