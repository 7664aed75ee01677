"""The tables. A change here needs a migration, and `REVISION` names the newest."""

import secrets

from sqlalchemy import BigInteger, Boolean, Column, Float, ForeignKey, Index, LargeBinary, MetaData, Table

from tailplane.store.columns import AnyText, Plain, Timestamp, Whole

REVISION = "0002"

metadata = MetaData()

flights = Table(
    "flights",
    metadata,
    Column("flight", Whole, primary_key=True, autoincrement=False),
    Column("opened_at", Timestamp, nullable=False),
    Column("kind", AnyText),
    Column("intent", AnyText),
    Column("intent_key", AnyText),
    Column("repository", AnyText),
    Column("environment", AnyText),
    Column("opened_by", AnyText),
    Column("stage", AnyText),
    Column("ending", AnyText),
    Column("waiting", AnyText),
    Column("outcome", AnyText),
    Column("generation", Whole),
    Column("leased", Boolean),
    Column("holder", AnyText),
    Column("reported", Whole),
    Column("model", AnyText),
    Column("title", AnyText),
    Column("cost", Float),
    # The end of the hash chain, so that facts cut from the end are noticed.
    Column("last_seq", Whole, nullable=False),
    Column("last_hash", AnyText, nullable=False),
    Index("flights_by_intent", "intent_key", "flight"),
    Index("flights_by_lease", "leased"),
    Index("flights_by_waiting", "waiting", "flight"),
    Index("flights_by_ending", "ending"),
    Index("flights_by_kind", "kind"),
    Index("flights_by_repository", "repository"),
    Index("flights_by_opener", "opened_by"),
)

TRIGRAM_COLUMNS = tuple(f"sieve{n}" for n in range(8))
listing = Table(
    "listing",
    metadata,
    Column("flight", Whole, ForeignKey("flights.flight"), primary_key=True),
    Column("state", AnyText, nullable=False),
    Column("kind", AnyText),
    Column("repository", AnyText),
    *(Column(name, BigInteger, nullable=False) for name in TRIGRAM_COLUMNS),
    Column("words", AnyText, nullable=False),
    Column("opened_by", AnyText),
)

gates = Table(
    "gates",
    metadata,
    Column("flight", Whole, ForeignKey("flights.flight"), primary_key=True),
    Column("obligation", AnyText, primary_key=True),
    Column("role", AnyText, nullable=False),
)

spend = Table(
    "spend",
    metadata,
    Column("day", AnyText, primary_key=True),
    Column("kind", AnyText, primary_key=True),
    Column("model", AnyText, primary_key=True),
    # A day may have several rows, since a writer starts a new one when the others are locked.
    Column("share", Plain, primary_key=True, default=lambda: secrets.token_hex(8)),
    Column("requests", Whole, nullable=False),
    Column("unpriced", Whole, nullable=False),
    Column("tokens", BigInteger, nullable=False),
    Column("cost", Float, nullable=False),
)

facts = Table(
    "facts",
    metadata,
    Column("flight", Whole, ForeignKey("flights.flight"), primary_key=True),
    Column("seq", Whole, primary_key=True),
    Column("at", Timestamp, nullable=False),
    Column("kind", AnyText, nullable=False),
    Column("body", Plain, nullable=False),
    Column("hash", AnyText, nullable=False),
    Index("facts_by_kind", "flight", "kind", "seq"),
)

sightings = Table(
    "sightings",
    metadata,
    Column("flight", Whole, ForeignKey("flights.flight"), primary_key=True),
    Column("position", Whole, primary_key=True),
    Column("repository", AnyText, nullable=False),
    Column("fingerprint", AnyText, nullable=False),
    Column("intent_key", AnyText),
    Column("at", Timestamp, nullable=False),
    Column("summary", AnyText, nullable=False),
    Column("category", AnyText, nullable=False),
    Column("attribution", AnyText, nullable=False),
    # True once for each build and cause, however often the build was diagnosed. Never for an unsure cause.
    Column("counts", Boolean, nullable=False),
    Column("cause", Plain),
    Index("sightings_by_cause", "repository", "fingerprint", "flight"),
    Index("sightings_by_time", "cause", "at", "counts"),
)

rule_versions = Table(
    "rule_versions",
    metadata,
    Column("repository", AnyText, primary_key=True),
    Column("document", AnyText, primary_key=True),
    Column("version", Whole, primary_key=True),
    Column("text", AnyText),
    Column("by", AnyText, nullable=False),
    Column("at", Timestamp, nullable=False),
    Column("flight", Whole, ForeignKey("flights.flight")),
    Column("commit", AnyText),
)

airspace = Table(
    "airspace",
    metadata,
    Column("category", AnyText, primary_key=True),
    Column("name", AnyText, primary_key=True),
    Column("description", AnyText, nullable=False),
    Column("by", AnyText, nullable=False),
    Column("at", Timestamp, nullable=False),
    Column("flight", Whole, ForeignKey("flights.flight"), nullable=False),
)

uploads = Table(
    "uploads",
    metadata,
    Column("upload", AnyText, primary_key=True),
    Column("by", AnyText, nullable=False),
    Column("at", Timestamp, nullable=False),
    Column("body", Plain, nullable=False),
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("attempt", AnyText, primary_key=True),
    Column("delivery", AnyText),
    Column("flight", Whole, ForeignKey("flights.flight"), nullable=False),
    # The most that the flight may spend and, once it is seen to have ended, what it did spend.
    Column("charge", Float, nullable=False),
    Column("ended_at", Timestamp),
    Index("deliveries_by_id", "delivery", unique=True),
    Index("deliveries_by_end", "ended_at"),
)

pending_deliveries = Table(
    "pending_deliveries",
    metadata,
    Column("attempt", AnyText, primary_key=True),
    Column("body", Plain, nullable=False),
    Column("at", Timestamp, nullable=False),
)

accounts = Table(
    "accounts",
    metadata,
    Column("name", AnyText, primary_key=True),
    Column("kind", AnyText, nullable=False),
    Column("roles", AnyText, nullable=False),
    # One a line. None unless a runner is limited to them.
    Column("environments", AnyText),
    Column("added_at", Timestamp, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("hash", AnyText, primary_key=True),
    Column("account", AnyText, ForeignKey("accounts.name", ondelete="CASCADE"), nullable=False),
    Column("issued_at", Timestamp, nullable=False),
)

runners = Table(
    "runners",
    metadata,
    Column("account", AnyText, ForeignKey("accounts.name", ondelete="CASCADE"), primary_key=True),
    Column("name", AnyText, primary_key=True),
    Column("seen_at", Timestamp, nullable=False),
    Column("advert", Plain, nullable=False),
)

sessions = Table(
    "sessions",
    metadata,
    Column("hash", AnyText, primary_key=True),
    # None for one that began with the link that `serve` prints.
    Column("token", AnyText, ForeignKey("tokens.hash", ondelete="CASCADE")),
    Column("expires_at", Timestamp, nullable=False),
)

blobs = Table(
    "blobs",
    metadata,
    Column("hash", AnyText, primary_key=True),
    Column("size", BigInteger, nullable=False),
    Column("parts", Whole, nullable=False),
    # The last time, if it was stored more than once.
    Column("stored_at", Timestamp, nullable=False),
    # How many times it was stored without a fact naming it yet.
    Column("unclaimed", Whole, nullable=False),
    Index("blobs_by_age", "stored_at", "hash"),
)

blob_uses = Table(
    "blob_uses",
    metadata,
    Column("flight", Whole, ForeignKey("flights.flight"), primary_key=True),
    Column("hash", AnyText, primary_key=True),
    # When the flight ended. None while it is open, and always for its final change.
    Column("until", Timestamp),
    Index("blob_uses_by_blob", "hash", "until"),
)

blob_parts = Table(
    "blob_parts",
    metadata,
    Column("hash", AnyText, ForeignKey("blobs.hash"), primary_key=True),
    Column("part", Whole, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)
