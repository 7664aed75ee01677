import pickle
from datetime import date

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from pydantic import ValidationError
from sqlalchemy import inspect

from tailplane.facts.errors import BadInput, ServiceError
from tailplane.facts.lifecycle import Ended, Leased
from tailplane.facts.loop import LandingProposed, Notice, ToolCalled
from tailplane.facts.people import Credential
from tailplane.store.home import Store
from tailplane.store.indexes.findings import landed_among
from tailplane.store.indexes.listing import Wanted, matching, values_of
from tailplane.store.indexes.spend import spent_by
from tailplane.store.integrity import audit
from tailplane.store.rule_versions import RuleVersions
from tailplane.store.schema import REVISION, metadata
from tailplane.store.upgrade import migrate, versions
from tests.store.support import opening
from tests.support.cli import as_json
from tests.support.listed import called, failing


def columns(connection):
    found = inspect(connection).get_multi_columns().items()
    return {(table, one["name"]): (repr(one["type"]), one["default"]) for table, each in found for one in each}


def test_the_migrations_build_the_schema_that_a_new_store_gets(store):
    with store.database.writing() as connection:
        new = columns(connection)
        metadata.drop_all(connection)
        versions.drop(connection)
        migrate(connection)
        context = MigrationContext.configure(connection)

        assert compare_metadata(context, metadata) == []
        assert columns(connection) == new
        assert context.get_current_revision() == REVISION


def test_a_blob_is_stored_once_and_read_back_in_its_blocks(store):
    blobs = store.blobs

    digest = blobs.put([b"one\n", b"two\n"])

    assert blobs.put([b"one\ntwo\n"]) == digest
    assert list(blobs.read(digest)) == [b"one\n", b"two\n"]


def test_a_store_from_a_newer_release_is_left_alone(store):
    with store.database.writing() as connection:
        connection.execute(versions.update().values(version_num="9999"))

    with pytest.raises(ServiceError, match="newer tailplane"):
        Store(store.home)


def test_a_write_that_fails_leaves_nothing_and_uses_no_number(store):
    first = store.records.create(opening())
    with pytest.raises(AttributeError):
        store.records.create(opening(), "not a fact")
    with pytest.raises(AttributeError), store.records.locked(first) as record:
        record.append(Notice(text="Half"), "not a fact")

    assert (first, store.records.create(opening())) == (1, 2)
    assert len(store.records.entries(first)) == 1


def test_any_text_comes_back_as_it_was_given(store):
    odd = "a\0b \x010000 \\x00 %s 100% \u2028 🛫"
    flight = store.records.create(opening(odd, key=odd), failing(odd), LandingProposed(title=odd, description=odd))
    with store.database.writing() as connection:
        RuleVersions(connection).add({"root": odd + "\udc80"}, odd)

        assert RuleVersions(connection).in_force().texts == {"root": odd + "\udc80"}
    (found,) = store.records.recent(intent_key=odd)
    assert (found.intent, found.title, store.sightings.recurring(None, 1, 1)[0].summary) == (odd, odd, odd)
    assert audit(store, flight).broken == []
    assert store.records.recent(intent="a\0") == store.records.recent(intent="\udc80") == []


def test_numbers_past_32_bits_are_held_and_asked_about(store):
    store.records.create(opening(), *[called(0.1).model_copy(update={"input_tokens": 2**40})] * 3)
    with store.database.reading() as connection:
        (spent,) = spent_by(connection, "model", date.min)

    assert spent == ("scripted", 3, 0, 3 * (2**40 + 100), 0.3)
    assert {type(number) for number in spent[1:4]} == {int}
    assert store.records.standing(1).cost == 0.1 + 0.1 + 0.1
    assert store.records.entries(1, after=2**40) == store.sightings.recurring(None, 2**40, 1) == []
    assert len(as_json("flights", "--limit", 10**30)) == 1


def test_names_sort_by_their_bytes_and_a_search_ignores_case(store):
    names = ["acme/_x", "Acme/b", "acme/a", "acme-z/é", "Zed/a"]
    for name, text in zip(names, ["STRASSE", "Straße 100%", "a_b", "a\\b", "axb"], strict=True):
        store.records.create(opening(text, repository=name))

    with store.database.reading() as connection:
        assert values_of(connection, "repository", 10) == sorted(names)
        found = {word: matching(connection, Wanted([word]), 10) for word in ("strasse", "%", "A_B", "\\", "É")}
    assert found == {"strasse": [2, 1], "%": [2], "A_B": [3], "\\": [4], "É": [4]}


def test_a_flight_that_proposed_nothing_comes_after_those_that_did(store):
    proposal, landed = LandingProposed(title="A", description="B"), Ended(ending="landed")
    for facts in ([proposal, landed], [landed], [proposal, landed]):
        store.records.create(opening(key="one"), *facts)

    with store.database.reading() as connection:
        assert [flight for flight, _ in landed_among(connection, 10, "one", 0)] == [3, 1, 2]


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "tailplane.db").write_text("not a database\n" * 100)

    with pytest.raises(ServiceError, match=r"tailplane\.db cannot be used"):
        Store(tmp_path)


def test_a_home_that_is_a_file_is_named(tmp_path):
    (tmp_path / "file").touch()

    with pytest.raises(BadInput, match="TAILPLANE_HOME"):
        Store(tmp_path / "file")


def test_a_credential_cannot_enter_a_fact_or_be_serialised():
    credential = Credential("GITHUB_TOKEN", "the-secret")

    with pytest.raises(ValidationError):
        ToolCalled(tool="read_file", arguments={"path": credential})
    with pytest.raises(TypeError):
        pickle.dumps(credential)
    assert "the-secret" not in f"{credential} {credential!r}"


def test_a_sweep_reads_the_flights_that_need_the_fleet_and_those_leased_outside_it(store):
    records = store.records
    waiting = records.create(opening())
    held = records.create(opening(), Leased(generation=1, runner="far", holder="builder"))
    outside = records.create(opening(), Leased(generation=1, runner="near"))
    records.create(opening(), Leased(generation=1, runner="far", holder="builder"), Ended(ending="failed"))

    assert sorted(records.needing_the_fleet()) == [(waiting, 0, False), (held, 1, True)]
    assert {one.flight for one in records.recent() if one.needs_the_fleet} == {waiting, held}
    assert [one.flight for one in records.leased_outside_the_fleet()] == [outside]
