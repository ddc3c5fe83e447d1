"""Which settings count as secrets, and that a plugin gets them back whole."""

import json

import pytest

from tailwise.cli import main
from tailwise.utils.secrets import hidden, masked, revealed, scrubbed

SECRET = "s3cr3t-Value"
SECRET_NAMES = """
api_key apiKey APIKEY Api-Key X-API-Key x_goog_api_key openai_key key token HF_TOKEN
accessToken authtoken api_tokens token_2 password Passwd db.pwd pass_word passphrase secret
clientSecret aws_secret_access_key credentials Authorization proxy-authorisation auth cookie"""
OTHER_NAMES = """max_tokens maxTokens tokenizer tokenizer_name token_pattern min_token tokens author
cost_per_token pad_token_id keywords monkey passes bypass secretary sigma alpha"""
WITHIN = {
    f"https://ann:{SECRET}@example.org/v1": "https://***@example.org/v1",
    f"https://{SECRET}@example.org": "https://***@example.org",
    f"postgres://ann:p@{SECRET}@db:5432/x": "postgres://***@db:5432/x",
    f"https://example.org/?v=2&access_token={SECRET}&n=1": "https://example.org/?v=2&access_token=***&n=1",
    f"https://example.org?X-Amz-Signature={SECRET}": "https://example.org?X-Amz-Signature=***",
    f"host=db;Pwd={SECRET};port=1": "host=db;Pwd=***;port=1",
    f"Authorization: Bearer {SECRET}": "Authorization: Bearer ***",
    f'{{"api_key": "{SECRET}"}}': '{"api_key": "***"}',
    "https://example.org/@ann?max_tokens=5": "https://example.org/@ann?max_tokens=5",
}


@pytest.fixture(autouse=True)
def nothing_hidden(monkeypatch):
    monkeypatch.setenv("TAILWISE_SECRETS", "{}")


def config(settings):
    return {"plugins": {"mine": {"class": "my.Class", "settings": settings}}}


@pytest.mark.parametrize("name", SECRET_NAMES.split())
def test_a_secret_is_masked_at_any_depth(name):
    def nested(value):
        return config({name: value, "client": [{name: [value, {"user": value}]}]})

    assert masked(nested(SECRET)) == masked(nested(123456)) == nested("***")
    assert masked(nested(None)) == nested(None)


@pytest.mark.parametrize("name", OTHER_NAMES.split())
def test_other_settings_stay(name):
    assert masked(config({name: "kept"})) == config({name: "kept"})


@pytest.mark.parametrize(("text", "shown"), WITHIN.items())
def test_a_secret_within_a_text_is_masked_and_comes_back(text, shown):
    given = config({"url": text}) | {"addresses": [text]}
    assert masked(given) == config({"url": shown}) | {"addresses": [shown]}
    placeheld = hidden(given, lambda: b"salt")
    assert SECRET not in json.dumps(placeheld)
    assert hidden(placeheld, lambda: b"salt") == placeheld
    assert revealed(placeheld) == given
    assert masked(placeheld) == masked(given)


def test_a_plugins_settings_are_found_wherever_they_are_given():
    given = {"mine": {"token": SECRET}}
    more = {"settings": given, "variants": {"v": given}, "data": {"a": {"settings": given}}}
    assert SECRET not in json.dumps(masked(config({}) | more))
    assert SECRET not in json.dumps(masked({"presets": {"paper": config({}) | more}}))


def test_names_of_data_sets_and_variants_are_no_secrets():
    data = {name: {"train": "key=1/train.csv"} for name in ("password", "mine")}
    given = config({}) | {"data": data, "variants": {"no-token": {"br": {"C": 1}}}}
    assert masked(given) == given


def test_a_placeholder_changes_with_the_secret_and_with_the_salt():
    cases = [("a", b"1"), ("b", b"1"), ("a", b"2"), ("a", b"1")]
    found = [str(hidden(config({"token": x}), lambda salt=salt: salt)) for x, salt in cases]
    assert len(set(found)) == 3
    assert found[0] == found[3]


def test_messages_lose_a_secret_however_they_spell_it():
    hidden(config({"password": "a\\b c/d", "auth": f"Bearer {SECRET}"}), lambda: b"salt")
    text = f"a\\b c/d, 'a\\\\b c/d', a%5Cb%20c%2Fd and {SECRET}."
    assert scrubbed(text) == "***, '***', *** and ***."


@pytest.mark.parametrize(
    "words",
    [
        ["run", "--config", f"plugins={{mine: {{settings: {{api_key: {SECRET}}}}}}}", "paper"],
        ["run", "--configfile", "wrong.yaml"],
        ["check", "sklearn.svm.LinearSVC", "--set", f"class_weight=token={SECRET}"],
    ],
)
def test_errors_do_not_repeat_a_secret(words, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "wrong.yaml").write_text(f"plugins: [{{class: a.B, api_key: {SECRET}}}]")
    assert main(words) == 1
    printed = "".join(capfd.readouterr())
    assert "***" in printed
    assert SECRET not in printed
