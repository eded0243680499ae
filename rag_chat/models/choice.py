"""Which chat model to use, and where its prompts go."""

import ipaddress
import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from rag_chat.core.errors import InputError
from rag_chat.models.catalog import CHAT_MODELS, BuiltIn

# Each provider's own variables for its address and key, and the address used without them.
PROVIDERS = {
    "ollama": ("OLLAMA_HOST", "OLLAMA_API_KEY", "http://127.0.0.1:11434"),
    "openai": ("OPENAI_BASE_URL", "OPENAI_API_KEY", "https://api.openai.com/v1"),
    "anthropic": ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "https://api.anthropic.com"),
}


@dataclass(frozen=True, slots=True)
class ModelChoice:
    """`name` is "quick", "better", "PROVIDER:MODEL", or a Hugging Face name or folder."""

    name: str = "quick"
    url: str | None = None
    key: str | None = field(default=None, repr=False)
    context: int | None = None  # tokens; None asks the model

    @property
    def built_in(self) -> BuiltIn | None:
        return CHAT_MODELS.get(self.name.lower())

    @property
    def provider(self) -> str | None:
        prefix = self.name.partition(":")[0].lower()
        return prefix if prefix in PROVIDERS else None

    @property
    def model(self) -> str:
        return self.name.partition(":")[2] if self.provider else self.name

    @property
    def address(self) -> str:
        url = self._complete(self.url or self._usual_address)
        try:
            parts = urlsplit(url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable or parts.username or parts.password or parts.query or parts.fragment:
            raise InputError(
                "The server's address must look like http://localhost:8080/v1, with no key or password in it."
            )
        return url

    @property
    def secret(self) -> str | None:
        """A provider's variable holds the key for its usual address, and is never sent to another."""
        _, variable, _ = PROVIDERS[self.provider or ""]
        is_usual = self.address == self._complete(self._usual_address)
        return (self.key or (os.environ.get(variable, "") if is_usual else "")).strip() or None

    @property
    def destination(self) -> str | None:
        """The host that passages are sent to, or None when they stay on this computer."""
        if not self.provider:
            return None
        if self.provider == "ollama" and self.name.endswith(("-cloud", ":cloud")):
            return "ollama.com"  # a local Ollama passes these on
        return None if self.is_loopback else urlsplit(self.address).hostname

    @property
    def is_loopback(self) -> bool:
        host = urlsplit(self.address).hostname or ""
        try:
            address = ipaddress.ip_address(host)
        except ValueError:
            return host == "localhost"
        return address.is_loopback or address.is_unspecified

    @property
    def _usual_address(self) -> str:
        variable, _, default = PROVIDERS[self.provider or ""]
        return os.environ.get(variable) or default

    def _complete(self, url: str) -> str:
        url = url.strip().rstrip("/")
        if "://" not in url and self.provider == "ollama":  # OLLAMA_HOST is usually just a host, or a host and port
            return f"http://{url}" if ":" in url else f"http://{url}:11434"
        return url
