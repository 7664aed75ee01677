"""The user's settings: a flag wins, then the environment, then `config.toml` in the home folder."""

import os
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_data_path
from pydantic import AfterValidator, BeforeValidator, Field, HttpUrl, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from tailplane.facts.ages import parse_age
from tailplane.facts.errors import BadInput

NO_MODEL = "none"
LogFormat = Literal["plain", "json"]
KEEP_FOR_EVER = "off"
Price = Annotated[float, Field(ge=0, allow_inf_nan=False)]


def _one_per_line(value: object) -> object:
    return [line for line in value.splitlines() if line] if isinstance(value, str) else value


def _origin(written: str) -> str:
    """As a browser writes it in `Origin`."""
    url = HttpUrl(written)
    if url.path != "/" or url.query or url.fragment or url.username or url.password:
        raise ValueError("give only a scheme and a host, such as https://tailplane.example.com")
    return str(url).removesuffix("/")


def _retention(written: str) -> str:
    if written != KEEP_FOR_EVER:
        try:
            parse_age(written)
        except ValueError as error:
            raise ValueError(f"{error}, or {KEEP_FOR_EVER}") from None
    return written


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TAILPLANE_", env_ignore_empty=True, frozen=True)

    model: str | None = None
    environment: str | None = None
    input_price: Price | None = None
    output_price: Price | None = None
    context_tokens: PositiveInt | None = None
    reply_tokens: PositiveInt | None = None
    public_url: Annotated[str, AfterValidator(_origin)] | None = None
    flights_at_once: PositiveInt = 4
    redact: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_one_per_line)] = ()
    models: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_one_per_line)] = ()
    """Those that a request to the server may name, beside `model` and root's list."""
    repos: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_one_per_line)] = ()
    """The checkouts that the server offers."""
    upload_megabytes: PositiveInt = 256
    retention: Annotated[str, AfterValidator(_retention)] = "30d"
    """How long a flight's logs outlast it."""
    webhook_kind: str = "diagnose"
    webhook_daily_cap: Price = 10
    """US dollars for a UTC day."""
    webhook_flight_cap: Price = 1
    log_format: LogFormat = "plain"
    temporal: Annotated[str, Field(pattern=r"^[^\s/@]+:[0-9]{1,5}$")] | None = None
    """`host:port`, which puts `serve` and `runner` in a fleet."""
    temporal_namespace: str = "default"
    temporal_tls: bool | None = None
    """By default, on when there is an API key, a certificate or a server name."""
    temporal_ca: str | None = None
    temporal_cert: str | None = None
    temporal_key: str | None = None
    temporal_server_name: str | None = None
    fleet: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,100}$")] = "tailplane"
    """Tells apart the stores that share a Temporal namespace."""

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # The file's values arrive as arguments, and the environment overrides them.
        return env_settings, init_settings

    def with_flags(self, model: str | None = None, redact: list[str] | None = None) -> "Settings":
        named = model or self.model
        return self.model_copy(
            update={"model": None if named == NO_MODEL else named, "redact": (*self.redact, *(redact or ()))}
        )


KEYS = {field.replace("_", "-"): field for field in Settings.model_fields}


def home() -> Path:
    named = os.environ.get("TAILPLANE_HOME")
    return Path(named).expanduser().absolute() if named else user_data_path("tailplane", appauthor=False)


def temporal_api_key() -> str | None:
    """Not a setting, so that it is never saved or shown."""
    return os.environ.get("TAILPLANE_TEMPORAL_API_KEY", "").strip() or None


def metrics_token() -> str | None:
    """Not a setting, so that it is never saved or shown."""
    token = os.environ.get("TAILPLANE_METRICS_TOKEN", "").strip()
    if token and not (len(token) >= 16 and token.isascii() and token.isprintable()):
        raise BadInput("TAILPLANE_METRICS_TOKEN needs 16 or more ASCII characters: use `openssl rand -hex 24`.")
    return token or None


def locate_cache() -> Path:
    return home() / "cache"


def config_path() -> Path:
    return home() / "config.toml"


def config_text() -> str:
    try:
        text = config_path().read_text("utf-8-sig")
        _refuse_pasted(text)
        tomllib.loads(text)
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except (OSError, ValueError, RecursionError) as error:
        raise BadInput(f"{config_path()} cannot be read as UTF-8 TOML ({error}): mend it or delete it.") from error
    return text


def _refuse_pasted(text: str) -> None:
    """What comes with text copied from a page. A no-break space in a pattern would leave a secret unhidden."""
    for n, line in enumerate(text.split("\n"), 1):
        if line.startswith("```"):
            raise BadInput(f"{config_path()}:{n}: remove the Markdown fence.")
        if "\xa0" in line and not line.lstrip(" \t").startswith("#"):
            raise BadInput(f"{config_path()}:{n}: replace the no-break space with a plain one.")


def field_for(key: str, where: str = "") -> str:
    if key in KEYS:
        return KEYS[key]
    nearest = get_close_matches(key, KEYS, n=1)
    advice = f"did you mean {nearest[0]}?" if nearest else f"the settings are {', '.join(KEYS)}."
    raise BadInput(f"Unknown setting {key!r}{where}: {advice}")


def load_settings() -> Settings:
    saved = {field_for(key, f" in {config_path()}"): value for key, value in tomllib.loads(config_text()).items()}
    try:
        return Settings(**saved)
    except ValidationError as error:
        problem = error.errors()[0]
        field = str(problem["loc"][0])
        raise BadInput(
            f"The setting {field.replace('_', '-')} is wrong ({problem['msg'].lower()}): "
            f"correct TAILPLANE_{field.upper()} or {config_path()}."
        ) from error
