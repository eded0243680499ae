"""Settings, from RAG_CHAT_* environment variables."""

from os import PathLike
from pathlib import Path
from typing import Annotated, Self

from platformdirs import user_cache_path, user_data_path
from pydantic import AnyHttpUrl, Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from rag_chat.core.errors import AccessError, InputError
from rag_chat.core.people import LOCAL, as_person, lowered

ANYONE = "*"
SIGN_IN = ("url", "oidc_issuer", "oidc_client_id", "oidc_client_secret", "cookie_secret", "people")
Addresses = Annotated[frozenset[str], NoDecode]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="RAG_CHAT_", env_ignore_empty=True, frozen=True)

    home: Path = user_data_path("rag-chat", appauthor=False)
    cache: Path = user_cache_path("rag-chat", appauthor=False)
    model: str | None = None
    model_url: str | None = None
    model_key: SecretStr | None = None
    model_context: int | None = Field(default=None, ge=512)
    model_timeout: float = Field(default=120, gt=0)
    allow_private_urls: bool = False

    url: AnyHttpUrl | None = None
    oidc_issuer: AnyHttpUrl | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    cookie_secret: SecretStr | None = Field(default=None, min_length=32)
    people: Addresses = frozenset()
    admins: Addresses = frozenset()
    user: str = LOCAL

    max_upload_mb: int = Field(default=100, ge=1, le=500)
    max_queued: int = Field(default=500, ge=1)
    max_requests: int = Field(default=120, ge=1)

    database: SecretStr | None = None
    originals: str | None = None
    dask: str | None = None

    @property
    def database_url(self) -> str | None:
        return self.database.get_secret_value() if self.database else None

    @property
    def has_sign_in(self) -> bool:
        return self.oidc_issuer is not None

    def admitted(self, person: str) -> str:
        """Without a list, which sign-in requires, it is anyone for whom a token was made."""
        ways = {person, f"@{person.partition('@')[2]}", ANYONE}
        if self.people and person not in self.admins and ways.isdisjoint(self.people):
            raise AccessError(f"{person} has not been given access to this RAG Chat. Ask its administrator.")
        return person

    @field_validator("home", "cache")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return path.expanduser().absolute()

    @field_validator("people", "admins", mode="before")
    @classmethod
    def _listed(cls, given: object) -> object:
        return lowered(given).replace(",", " ").split() if isinstance(given, str) else given

    @field_validator("user")
    @classmethod
    def _person(cls, given: str) -> str:
        return as_person(given)

    @model_validator(mode="after")
    def _whole_sign_in(self) -> Self:
        """Half of it must not start an app without any."""
        missing = [f"RAG_CHAT_{name.upper()}" for name in SIGN_IN if not getattr(self, name)]
        if missing and (self.oidc_issuer or self.oidc_client_id or self.oidc_client_secret or self.url):
            raise InputError(f"Sign-in also needs {', '.join(missing)}. See docs/teams.md.")
        if self.url and self.url.path != "/":
            raise InputError("RAG_CHAT_URL must have no path: give the app a host name of its own.")
        if self.oidc_issuer and {"common", "organizations"} & set((self.oidc_issuer.path or "").split("/")):
            raise InputError(
                "RAG_CHAT_OIDC_ISSUER must name your own tenant. Any other tenant could claim your people's addresses."
            )
        return self


def load_settings(home: str | PathLike[str] | None = None) -> Settings:
    try:
        return Settings() if home is None else Settings(home=Path(home))
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"RAG_CHAT_{str(fault['loc'][0]).upper()} cannot be used: {fault['msg']}.") from None
