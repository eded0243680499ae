"""Settings, from RAG_CHAT_* environment variables."""

from pathlib import Path

from platformdirs import user_cache_path, user_data_path
from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict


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

    @field_validator("home", "cache")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return path.expanduser().absolute()
