"""The catalogue, on the real files where the mirror has them and on synthetic stand-ins."""

import hashlib
import os
import subprocess
import sys
import tarfile
from dataclasses import replace

import pytest
import yaml

from tailwise import TailwiseError
from tailwise.data import catalogue, download
from tailwise.data.catalogue import CATALOGUE, fetch, how_to_supply, in_mirror, load, paths
from tailwise.data.dataset import Dataset, Rows
from tests.data.stand_ins import WIKI10, serve, tar_gz, wiki10_members, write_stand_ins, xc_text
from tests.support import real_data, toy_data

DATA = toy_data()
MEMBERS = wiki10_members(DATA)
LABELS = "xmc-base/wiki10-31k/Y.trn.npz"


@pytest.fixture
def server(tmp_path, monkeypatch):
    for name, entry in catalogue.read_catalogue(write_stand_ins(tmp_path / "web")).items():
        monkeypatch.setitem(CATALOGUE, name, entry)
    monkeypatch.setattr(download, "sleep", lambda seconds: None)
    monkeypatch.setenv("no_proxy", "*")
    with serve(tmp_path / "web") as server:
        server.mirror, server.out = tmp_path / "mirror", tmp_path / "out"
        server.fetch = lambda name, group="default", mirror=server.mirror: fetch(
            name, group, mirror, server.out, [server.address]
        )
        yield server


def supply(server, name, train, test):
    (server.mirror / name).mkdir(parents=True)
    (server.mirror / name / train).write_bytes(xc_text(DATA.train))
    (server.mirror / name / test).write_bytes(xc_text(DATA.test))


def assert_is_the_toy_data(found):
    for part, expected in ((found.train, DATA.train), (found.test, DATA.test)):
        assert (part.X != expected.X).nnz == (part.Y != expected.Y).nnz == 0


def test_every_downloadable_file_is_pinned_and_checked():
    for entry in CATALOGUE.values():
        downloadable = {file for forms in entry.forms.values() for file in forms[0]}
        assert set(entry.files) == (set() if entry.user_supplied else downloadable)
        for name, source in entry.files.items():
            assert source.addresses
            if source.has_checksum:
                ending = name.rpartition("/")[2]
                assert all(
                    x.startswith("https://") and x.endswith(ending) for x in source.addresses
                )
            else:  # An archive checks itself. Without TLS, the content must be pinned.
                assert name.endswith((".tar.gz", ".zip")) and entry.shape
                assert entry.content or all(x.startswith("https://") for x in source.addresses)


def test_every_set_of_labels_states_its_size():
    for entry in CATALOGUE.values():
        assert (entry.nonzeros > 0) == (entry.positives > 0) == (entry.kind == "labels")


def test_importing_is_light_and_another_catalogue_can_replace_entries(tmp_path):
    code = (
        "import sys; from tailwise.data.catalogue import CATALOGUE as C;"
        "print(C['eurlex'].synthetic, C['cve'].synthetic, {'numpy', 'ssl'} & set(sys.modules))"
    )
    environment = os.environ | {"TAILWISE_CATALOGUE": str(write_stand_ins(tmp_path))}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed == "True False set()\n"


@pytest.mark.parametrize("name", ["eurlex", "wiki10"])
def test_stand_ins_are_downloaded_and_read(server, name):
    files = server.fetch(name)
    for file, found in files.items():
        content = (server.folder / name / file).read_bytes()
        assert found["sha256"] == hashlib.sha256(content).hexdigest()
    dataset = load(name, "default", files)
    assert_is_the_toy_data(dataset)
    assert dataset.synthetic


def test_another_eurlex_is_refused_by_its_git_blob_id(server):
    (server.folder / "eurlex/eurlex_train.txt").write_bytes(xc_text(DATA.test))
    with pytest.raises(TailwiseError, match=r"eurlex_train\.txt.*git blob id"):
        server.fetch("eurlex")


def test_only_what_the_mirror_lacks_is_downloaded(server):
    supply(server, "eurlex", "eurlex_train.txt", "unrelated.txt")
    assert in_mirror("eurlex", server.mirror) == [server.mirror / "eurlex/eurlex_train.txt"]
    assert_is_the_toy_data(load("eurlex", "default", server.fetch("eurlex")))
    assert server.asked == ["/eurlex/eurlex_test.txt"]


def with_training_labels(Y):
    return tar_gz(wiki10_members(Dataset(Rows(DATA.train.X, Y), DATA.test)))


WHOLE = tar_gz(MEMBERS)
BAD_ARCHIVES = {
    "parent": ("outside its folder", tar_gz(MEMBERS | {"xmc-base/../../stray": b"1"})),
    "absolute": ("outside its folder", tar_gz({"/stray": b"1"} | MEMBERS)),
    "symlink": ("a link", tar_gz(MEMBERS | {"link": (tarfile.SYMTYPE, "..")})),
    "hard link": ("a link", tar_gz(MEMBERS | {LABELS: (tarfile.LNKTYPE, "other")})),
    "cut": ("cut short", WHOLE[: len(WHOLE) // 2]),
    "no trailer": ("cut short", WHOLE[:-4]),
    "wrong CRC": ("damaged", WHOLE[:-8] + bytes(4) + WHOLE[-4:]),
    "not gzip": ("not a .tar.gz", b"plain words"),
    "missing": ("does not hold", tar_gz({LABELS: MEMBERS[LABELS]})),
    "not npz": ("not a valid SciPy", tar_gz(MEMBERS | {LABELS: b"plain words"})),
    "columns": ("numbers of columns", with_training_labels(DATA.train.Y[:, 1:])),
    "values": ("must be 0 or 1", with_training_labels(2 * DATA.train.Y)),
    "counts": ("0 training positives, not", with_training_labels(0 * DATA.train.Y)),
    "shape": ("150 training rows, not 300", tar_gz(wiki10_members(Dataset(DATA.test, DATA.test)))),
}


@pytest.mark.parametrize("case", BAD_ARCHIVES)
def test_a_bad_archive_is_refused_and_not_kept(server, tmp_path, case):
    cause, content = BAD_ARCHIVES[case]
    (server.folder / "wiki10" / WIKI10).write_bytes(content)
    with pytest.raises(TailwiseError, match=f"{cause}.* put {WIKI10} .*mirror/wiki10/"):
        server.fetch("wiki10")
    with pytest.raises(TailwiseError, match=f"mirror's copy.*{cause}"):
        server.fetch("wiki10", mirror=server.folder)
    assert not list(server.out.iterdir())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "web"]


def test_the_published_count_of_non_zeros_may_include_stored_zeros(server):
    X = DATA.train.X.copy()
    X.data[:5] = 0
    members = wiki10_members(Dataset(Rows(X, DATA.train.Y), DATA.test))
    (server.folder / "wiki10" / WIKI10).write_bytes(tar_gz(members))
    assert load("wiki10", "default", server.fetch("wiki10")).train.X.nnz == DATA.train.X.nnz - 5

    X.eliminate_zeros()
    members = wiki10_members(Dataset(Rows(X, DATA.train.Y), DATA.test))
    (server.folder / "wiki10" / WIKI10).write_bytes(tar_gz(members))
    with pytest.raises(TailwiseError, match="training non-zeros, not"):
        server.fetch("wiki10", mirror=server.folder)


def test_an_archive_that_changed_between_tries_is_not_spliced(server):
    earlier = tar_gz({"other": b"1" * 1000} | MEMBERS)
    half = len(earlier) // 2
    server.script = [lambda request: request.answer(earlier[:half], Content_Length=len(earlier))]
    files = server.fetch("wiki10")
    assert server.ranges == [None, f"bytes={half}-", None]
    assert (server.out / WIKI10).read_bytes() == (server.folder / "wiki10" / WIKI10).read_bytes()
    assert_is_the_toy_data(load("wiki10", "default", files))


def test_estimates_of_size_refuse_no_file(server, monkeypatch):
    monkeypatch.setitem(CATALOGUE, "wiki10", replace(CATALOGUE["wiki10"], nonzeros=1, positives=1))
    assert_is_the_toy_data(load("wiki10", "default", server.fetch("wiki10")))


def test_wiki10_may_be_xc_text_in_the_mirror(server):
    supply(server, "wiki10", "wiki10_train.txt", "wiki10_test.txt")
    assert_is_the_toy_data(load("wiki10", "default", server.fetch("wiki10")))
    assert not server.asked


@pytest.mark.parametrize("name", ["yahoo-r3", "amazon-670k"])
def test_user_supplied_sets_are_never_downloaded(server, name):
    with pytest.raises(TailwiseError, match=f"never downloaded.*mirror/{name}/"):
        server.fetch(name)
    assert not server.asked
    assert f"DIR/{name}/ and set TAILWISE_DATA=DIR" in how_to_supply(name, None)


@pytest.mark.parametrize("prefix", ["", "amazon_", "Amazon670K_"])
def test_amazon_is_found_under_its_usual_names_and_must_have_its_shape(server, monkeypatch, prefix):
    supply(server, "amazon-670k", f"{prefix}train.txt", f"{prefix}test.txt")
    files = server.fetch("amazon-670k")
    with pytest.raises(
        TailwiseError, match="not Amazon-670K: it has 300 training rows, not 490,449"
    ):
        load("amazon-670k", "default", files)
    resized = replace(CATALOGUE["amazon-670k"], shape=CATALOGUE["eurlex"].shape)
    monkeypatch.setitem(CATALOGUE, "amazon-670k", resized)
    assert_is_the_toy_data(load("amazon-670k", "default", files))


def test_ratings_are_fetched_in_order_and_not_loaded(server):
    supply(server, "yahoo-r3", "user.txt", "random.txt")
    files = dict(sorted(server.fetch("yahoo-r3").items()))
    assert [path.name for path in paths("yahoo-r3", "default", files)] == ["user.txt", "random.txt"]
    with pytest.raises(TailwiseError, match="holds ratings"):
        load("yahoo-r3", "default", files)


@pytest.mark.parametrize(
    ("format", "text"), [("rating-matrix", "0 5 0\n0 0 2\n"), ("rating-lines", "1 2 5\n2 3 2\n")]
)
def test_the_format_and_not_the_name_decides_how_ratings_are_read(
    tmp_path, monkeypatch, format, text
):
    entry = catalogue.Entry("Hats", "", {"default": [["train", "test"]]}, format=format)
    monkeypatch.setitem(CATALOGUE, "hats", entry)
    (tmp_path / "both").write_text(text)
    files = {part: {"path": tmp_path / "both"} for part in ("train", "test")}
    ratings = catalogue.load_ratings("hats", files)
    assert ratings.chosen.toarray().tolist() == [[0, 5, 0], [0, 0, 2]]
    with pytest.raises(TailwiseError, match="not ratings"):
        catalogue.load_ratings("bibtex", files)


def read_entry(folder, name, **keys):
    entry = {"title": "", "credit": "", "forms": {"default": [["a", "b"]]}} | keys
    (folder / "own.yaml").write_text(yaml.safe_dump({name: entry}))
    return catalogue.read_catalogue(folder / "own.yaml", CATALOGUE)[name]


@pytest.mark.parametrize(
    ("name", "keys", "format"),
    [
        ("citeulike-t", {}, "citeulike"),
        ("coat", {"kind": "ratings"}, "rating-matrix"),
        ("coat", {}, "train-test"),
        ("coat", {"format": "rating-lines"}, "rating-lines"),
        ("hats", {"kind": "ratings"}, "rating-lines"),
        ("hats", {}, "train-test"),
    ],
)
def test_a_users_entry_need_not_name_its_format(tmp_path, name, keys, format):
    assert read_entry(tmp_path, name, **keys).format == format


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"format": "citeulik"}, "Did you mean 'citeulike'"),
        ({"kind": "rating"}, "Did you mean 'ratings'"),
        ({"shape": {"label": 3}}, "Did you mean 'labels'"),
        ({"colour": "red"}, "colour"),
    ],
)
def test_a_bad_entry_names_its_file_and_cause(tmp_path, keys, cause):
    with pytest.raises(TailwiseError, match=rf"own\.yaml: .*{cause}"):
        read_entry(tmp_path, "hats", **keys)


def test_misspelt_names_list_the_valid_ones(server):
    with pytest.raises(TailwiseError, match="Did you mean 'bibtex'"):
        server.fetch("bibtx")
    with pytest.raises(TailwiseError, match="Valid names: default"):
        server.fetch("eurlex", "xc")
    with pytest.raises(TailwiseError, match="Unknown bibtex split 'xc11'"):
        load("bibtex", "xc11", {})


def load_real(server, name, split):
    group = catalogue.group_of(split)
    found = [real_data(f"{name}/{file}") for file in CATALOGUE[name].forms[group][0]]
    return load(name, split, server.fetch(name, group, found[0].parents[1]))


@pytest.mark.parametrize(
    ("name", "split"),
    [("bibtex", "default"), ("bibtex", "xc10"), ("cve", "default"), ("citeulike-t", "default")],
)
def test_real_files_pass_their_checksums_and_shapes(server, name, split):
    assert not load_real(server, name, split).synthetic


@pytest.mark.parametrize("name", ["bibtex", "delicious", "cve", "citeulike-t"])
def test_the_stated_sizes_are_those_of_the_real_files(server, name):
    train, entry = load_real(server, name, "default").train, CATALOGUE[name]
    assert (train.X.nnz, train.Y.nnz) == (entry.nonzeros, entry.positives)


def test_the_default_split_of_delicious_is_the_repositorys_first(server):
    default, first = (load_real(server, "delicious", split).train for split in ("default", "xc1"))
    assert (default.label_counts == first.label_counts).all()
