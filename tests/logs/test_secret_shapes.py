"""In the fixtures, `{N}` stands for N random letters and digits."""

import random
import re
import string
from pathlib import Path

import pytest

from tailplane.logs.redaction import FORGE_MARKER, MARKER, Redactor, for_a_forge
from tailplane.own_secrets import redactor_for
from tailplane.settings import load_settings

FIXTURES = Path(__file__).parents[1] / "fixtures" / "secrets"
redact = Redactor().redact


def filled(line, seed=0):
    chance, values = random.Random(f"{line}{seed}"), []

    def fill(found):
        values.append("".join(chance.choices(string.ascii_letters + string.digits, k=int(found[1]))))
        return values[-1]

    return re.sub(r"\{(\d+)\}", fill, line), values


@pytest.mark.parametrize("line", (FIXTURES / "hidden.txt").read_text().splitlines())
def test_no_part_of_a_secret_is_left(line):
    for seed in range(5):
        text, secrets = filled(line, seed)
        hidden = redact(text)
        assert [secret for secret in secrets if secret[:6] in hidden or secret[-6:] in hidden] == []
        assert hidden.startswith(text[:4])
        assert redact(hidden) == hidden


@pytest.mark.parametrize("line", (FIXTURES / "kept.txt").read_text().splitlines())
def test_errors_hashes_and_cache_keys_are_kept_even_for_a_forge(line):
    text, _ = filled(line)
    assert for_a_forge(redact(text)) == text


@pytest.mark.parametrize(
    "lines",
    [
        "- name: DB_PASSWORD\n  value: {16}\n",
        '  "name": "API_TOKEN",\n  "value": "{16}"\n',
        "password: |\n  {16}\n",
        "+ TOKEN={24}\n+ ./deploy.sh {24} prod\n",
    ],
)
def test_a_secret_is_followed_to_a_later_line_in_any_block(lines):
    _, (secret, *_) = filled(lines)
    text, expected = (re.sub(r"\{\d+\}", value, lines) for value in (secret, MARKER))
    assert redact(text) == expected
    assert b"".join(Redactor().redact_blocks(text.encode().splitlines(keepends=True))).decode() == expected


def test_a_name_takes_no_value_from_a_distant_line():
    text = "- name: DB_PASSWORD\n  valueFrom: x\nother\n  value: hunter2 token=\n"
    assert redact(text) == text


@pytest.mark.parametrize(
    "line", ["sign in failed for {20}", "got '{16}'", "bad value {20}/{10}+{9}=", "at https://x.example/s/{32}/a"]
)
def test_a_random_string_that_nothing_explains_is_masked_for_a_forge_alone(line):
    text, secrets = filled(line)
    assert redact(text) == text
    assert FORGE_MARKER in for_a_forge(text)
    assert not any(secret in for_a_forge(text) for secret in secrets)


def test_a_secret_in_this_process_is_hidden_with_no_name_beside_it(monkeypatch):
    text, (secret,) = filled("refused {20} for postgres")
    monkeypatch.setenv("SIGNING_SECRET_PROD", secret)
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    assert redactor_for(load_settings()).redact(text) == f"refused {MARKER} for postgres"
