"""The answers are the estimator's, in the form that Annif gives them."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from annif_client import AnnifClient

import tailwise
from tailwise.base.rules import RULES
from tests.server.support import FORM, TEXT, serving
from tests.support import named_data

TEXTS = named_data().test.texts[:32]
JSON = "application/json"


def expected(suggestions):
    return [
        {"uri": (uri := x.label.strip("<>")), "label": x.name or uri, "score": x.score}
        | {"notation": None}
        for x in suggestions
    ]


@pytest.fixture
def client(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return AnnifClient(api_base=f"{server.url}/v1/")


def test_annifs_client_reads_the_projects(client, server, folder):
    assert client.api_info == {"title": "tailwise REST API", "version": tailwise.__version__}
    projects = {each["project_id"]: each for each in client.projects}
    assert list(projects) == ["sure", "plain", "near", "pooled.v2", "tail"]
    sure = client.get_project("sure")
    assert sure == projects["sure"]
    modified = datetime.fromisoformat(sure.pop("modification_time")).timestamp()
    assert modified == pytest.approx((folder / "sure.model").stat().st_mtime, abs=1e-3)
    assert sure == {
        "project_id": "sure",
        "name": "sure",
        "language": "en",
        "backend": {"backend_id": "br"},
        "vocab": {"vocab_id": "sure", "languages": ["en"], "size": 31, "loaded": True},
        "vocab_language": "en",
        "is_trained": True,
        "metadata_fields": [],
        "gives_probabilities": True,
        "gives_reasons": True,
    }
    assert projects["plain"]["language"] == "und"
    assert not (projects["plain"]["gives_probabilities"] or projects["tail"]["gives_reasons"])
    assert server.call("GET", "/v1/vocabs").json()["vocabs"][0] == sure["vocab"]
    with pytest.raises(ValueError, match="Project 'other' not found"):
        client.suggest("other", TEXT)


@pytest.mark.parametrize("name", ["sure", "plain", "near", "pooled.v2", "tail"])
def test_annifs_client_gets_the_models_suggestions(client, model, name):
    own = model(name)
    assert client.suggest(name, TEXT) == expected(own.suggest(TEXT, 10)) != []
    documents = [{"text": text, "document_id": f"é{at}"} for at, text in enumerate(TEXTS)]
    del documents[1]["document_id"]
    assert client.suggest_batch(name, documents, limit=3, threshold=0.2) == [
        {"results": expected(found), "document_id": document.get("document_id")}
        for found, document in zip(own.suggest(TEXTS, 3, threshold=0.2), documents, strict=True)
    ]


def test_scores_that_are_no_probabilities_stay_as_they_are(server, model):
    found = server.results("plain/suggest", threshold=-0.9)
    assert found == expected(model("plain").suggest(TEXT, 10, threshold=-0.9))
    assert found[-1]["score"] < 0
    assert "plain.model: its scores are not probabilities" in server.notes
    assert "sure.model" not in server.notes


@pytest.mark.parametrize("rule", RULES)
def test_a_client_may_choose_a_rule(server, model, rule):
    own = model("sure")
    wanted = list(map(expected, own.suggest(TEXTS, 2, rule=rule)))
    assert wanted != list(map(expected, own.suggest(TEXTS, 2)))
    batch = {"documents": [{"text": text} for text in TEXTS]}
    answers = server.post(f"sure/suggest-batch?limit=2&rule={rule}", json=batch).json()
    assert [each["results"] for each in answers] == wanted
    for path in ("sure/suggest", "sure/explain"):
        found = [server.results(path, text=text, limit=2, rule=rule) for text in TEXTS[:8]]
        assert [[x["uri"] for x in row] for row in found] == [
            [x["uri"] for x in row] for row in wanted[:8]
        ]


def test_odd_but_valid_requests(server, model):
    own = model("sure")
    for fields in ({"limit": 0}, {"text": ""}, {"text": "\0 未知 🙂"}):
        assert server.results("sure/suggest", **fields) == []
        assert server.results("sure/explain", **fields) == []
    assert server.results("sure/suggest", limit=10**30) == expected(own.suggest(TEXT, 100))
    assert server.results("sure/suggest", labels="tail") == expected(own.suggest(TEXT, 10, "tail"))
    usual = server.results("sure/suggest")
    assert server.results("sure/suggest", language="en", metadata_title="w5") == usual
    assert server.results("plain/suggest", language="fi") == server.results("plain/suggest")
    assert server.post("sure/suggest-batch", json={"documents": []}).json() == []


def test_clients_at_once_each_get_their_own_answer(server, model):
    def ask(text):
        return server.results("pooled.v2/suggest", text=text)

    texts = [*TEXTS, *(f"{text} " * 500 for text in TEXTS)]
    with ThreadPoolExecutor(24) as pool:
        found = list(pool.map(ask, texts))
    assert found == list(map(expected, model("pooled.v2").suggest(texts, 10)))


def reasons_of(explanations):
    return [[reason._asdict() for reason in each.reasons] for each in explanations]


def test_reasons(server, model):
    found, own = (
        server.results("sure/explain", reasons=2),
        model("sure").explain(TEXT, 10, reasons=2),
    )
    assert [each.pop("reasons") for each in found] == reasons_of(own)
    assert [each.pop("total") for each in found] == [each.total for each in own]
    assert found == expected(own)


def test_no_client_can_ask_for_training_rows(server, model):
    own = model("pooled.v2").explain(TEXT, 10)
    assert "private-" in str(own)
    found = server.results("pooled.v2/explain", neighbours="true", names_rows="true")
    assert [each["reasons"] for each in found] == [
        [reason for reason in reasons if reason["kind"] != "neighbour"]
        for reasons in reasons_of(own)
    ]
    votes = server.results("near/explain")
    assert [each["reasons"] for each in votes] == [
        [{"kind": "rest", "what": "training rows", "value": pytest.approx(each.score, rel=1e-5)}]
        for each in model("near").suggest(TEXT, 10)
    ]


def test_the_operators_flags(folder, model):
    flags = "--model pooled.v2.model --k 3 --rule coverage --labels head --threshold 0.02"
    flags += " --neighbours --max-body 100 --allow-host labels.test --allow-origin https://a.test"
    own, path = model("pooled.v2"), "pooled.v2/suggest"
    with serving(folder, flags) as server:
        assert server.results(path) == expected(own.suggest(TEXT, 3, "head", 0.02, "coverage"))
        found = server.results(path, limit=20, labels="all", threshold=0, rule="none")
        assert found == expected(own.suggest(TEXT, 20, threshold=0))
        reasons = [each["reasons"] for each in server.results("pooled.v2/explain")]
        assert reasons == reasons_of(own.explain(TEXT, 3, "head", 0.02, rule="coverage"))
        assert "private-" in str(reasons)
        assert [server.post(path, {"text": "w" * n}).status_code for n in (95, 96)] == [200, 413]
        for origin, allowed in (("https://a.test", "https://a.test"), ("https://b.test", None)):
            headers = {"Host": "labels.test", "Origin": origin}
            response = server.post(path, {"text": TEXT}, headers=headers)
            assert response.ok
            assert response.headers.get("Access-Control-Allow-Origin") == allowed


def documents(*each):
    return f'{{"documents": [{", ".join(each)}]}}'


@pytest.mark.parametrize(
    ("path", "media_type", "body", "status", "detail"),
    [
        # Annif 1.5.0 gives these the same status.
        ("other/suggest", FORM, "text=a", 404, "Project 'other' not found"),
        ("sure/suggest", FORM, "limit=1", 400, "text: Field required"),
        ("sure/suggest", FORM, "text=a&limit=-1", 400, "limit: "),
        ("sure/suggest", FORM, "text=a&limit=1.5", 400, "limit: "),
        ("sure/suggest", FORM, "text=a&threshold=1.5", 400, "from 0 to 1"),
        ("sure/suggest", FORM, "text=a&language=fi", 400, "names in 'en' only"),
        ("sure/suggest", JSON, '{"text": "a"}', 415, FORM),
        ("sure/suggest-batch", FORM, "text=a", 415, JSON),
        ("sure/suggest-batch", JSON, "{", 400, "Invalid JSON"),
        ("sure/suggest-batch", JSON, "[]", 400, "body: "),
        ("sure/suggest-batch", JSON, documents("{}"), 400, "documents.0.text: Field required"),
        ("sure/suggest-batch", JSON, documents('{"text": 1}'), 400, "documents.0.text: "),
        ("sure/suggest-batch", JSON, documents(*['{"text": ""}'] * 33), 400, "at most 32"),
        ("sure/suggest-batch?limit=x", JSON, documents(), 400, "limit: "),
        # These are ours.
        ("sure/learn", JSON, "[]", 403, "does not learn"),
        ("sure/suggest", FORM, "text=a&threshold=nan", 400, "finite"),
        ("sure/suggest", FORM, "text=a&limit=" + "9" * 5000, 400, "limit: "),
        ("sure/suggest", FORM, "text=%FF", 400, "UTF-8"),
        ("sure/suggest", FORM, b"text=\xed\xa0\x80", 400, "UTF-8"),
        ("sure/suggest", FORM, "text=a" + "&a=" * 100, 400, "at most 100 fields"),
        ("sure/suggest", FORM, "text=a&rule=covrage", 400, "Did you mean 'coverage'?"),
        ("sure/suggest", FORM, "text=a&labels=some", 400, "labels: "),
        ("plain/suggest", FORM, "text=a&rule=coverage", 400, "needs probabilities"),
        ("tail/suggest", FORM, "text=a&labels=all", 400, "tail labels only"),
        ("tail/explain", FORM, "text=a", 400, "cannot explain"),
        ("sure/explain", FORM, "text=a&reasons=21", 400, "reasons: "),
        ("sure/suggest-batch", JSON, b'{"documents": [{"text": "\xff"}]}', 400, "Invalid JSON"),
        ("sure/suggest-batch", JSON, documents(r'{"text": "\ud800"}'), 400, "Invalid JSON"),
        ("sure/suggest-batch", JSON, "[" * 100_000, 400, "Invalid JSON"),
        ("sure/nothing", FORM, "text=a", 404, "Not Found"),
        ("sure", FORM, "text=a", 405, "Method Not Allowed"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_gets_a_problem(server, path, media_type, body, status, detail):
    response = server.post(path, body, headers={"Content-Type": media_type})
    problem = response.json()
    assert response.headers["Content-Type"] == "application/problem+json"
    assert set(problem) == {"type", "title", "detail", "status"}
    assert response.status_code == problem["status"] == status
    assert detail in problem["detail"]
    assert server.results("sure/suggest")


def test_other_sites_are_kept_out(server):
    for host, status in (("localhost:80", 200), ("other.test", 400), ("localhost.other.test", 400)):
        assert server.call("GET", "/v1/projects", headers={"Host": host}).status_code == status
    response = server.call("GET", "/v1/projects", headers={"Origin": "https://other.test"})
    assert "Access-Control-Allow-Origin" not in response.headers
    for path in ("/docs", "/redoc", "/page/%2e%2e/app.py"):
        assert server.call("GET", path).status_code == 404
