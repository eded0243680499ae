"""Who is asking. Streamlit signs people in with the OIDC provider, and keeps their claims in a signed cookie."""

import json
import time
from collections.abc import Mapping
from typing import Any

from starlette.requests import HTTPConnection
from streamlit.auth_util import get_cookie_with_chunks
from streamlit.web.server.starlette.starlette_app_utils import decode_signed_value
from streamlit.web.server.starlette.starlette_server_config import USER_COOKIE_NAME

from rag_chat.core.errors import AccessError, team_extra
from rag_chat.core.people import as_person
from rag_chat.core.settings import Settings

MAX_AGE_S = 24 * 3600  # Streamlit's cookie lasts a month, which is too long to miss that an account has been closed


class SignedOutError(AccessError):
    def __init__(self) -> None:
        super().__init__("You are not signed in. Reload the page to sign in.")


def secrets(settings: Settings) -> dict[str, Any] | None:
    """What `st.login` reads."""
    if not (settings.oidc_client_secret and settings.cookie_secret):
        return None
    with team_extra("Sign-in"):
        import authlib  # noqa: F401
    auth = {
        "redirect_uri": f"{settings.url}oauth2callback",
        "cookie_secret": settings.cookie_secret.get_secret_value(),
        "client_id": settings.oidc_client_id,
        "client_secret": settings.oidc_client_secret.get_secret_value(),
        "server_metadata_url": f"{str(settings.oidc_issuer).rstrip('/')}/.well-known/openid-configuration",
        "client_kwargs": {"prompt": ""},  # Streamlit's "select_account" is one that a provider may refuse
    }
    return {"auth": auth}


def person(claims: Mapping[str, Any], settings: Settings) -> str:
    if not claims.get("is_logged_in") or time.time() - claims.get("iat", 0) > MAX_AGE_S:
        raise SignedOutError
    if "@" not in (email := str(claims.get("email"))):
        raise AccessError("Your sign-in gave no e-mail address. Ask your administrator to add it to the ID token.")
    if str(claims.get("email_verified", True)).lower() != "true":
        raise AccessError(f"{email} has not been verified. Confirm it with your sign-in provider, then sign in again.")
    return settings.admitted(as_person(email))


def claims_of(request: HTTPConnection, settings: Settings) -> dict[str, Any]:
    """As `st.user` has them, for the routes that run no script. Streamlit has no public call for this."""

    def cookie(name: str) -> bytes | None:
        assert settings.cookie_secret
        value = request.cookies.get(name, "").encode("latin-1")
        return decode_signed_value(settings.cookie_secret.get_secret_value(), name, value) if value else None

    claims: dict[str, Any] = json.loads(get_cookie_with_chunks(cookie, USER_COOKIE_NAME) or "{}")
    return claims
