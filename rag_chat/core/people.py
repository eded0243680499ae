"""Who uses a library, and in what role. A person is known by an e-mail address, in lower case."""

import re
from dataclasses import dataclass
from typing import Literal, get_args

from rag_chat.core.errors import AccessError, InputError

LOCAL = "local"  # whoever runs a command, or opens an app that has no sign-in
EVERYONE = "everyone"  # who may sign in

Role = Literal["reader", "editor", "owner"]  # each may do what those before it may
ROLES: tuple[Role, ...] = get_args(Role)

_ADDRESS = re.compile(r"[^\s@()<>,]{1,64}@[^\s@()<>,]{1,189}")


@dataclass(frozen=True, slots=True)
class User:
    name: str
    is_admin: bool
    is_limited: bool = False

    def require_admin(self) -> None:
        if not self.is_admin:
            raise AccessError("Only an administrator can do that.")


def lowered(text: str) -> str:
    """`str.lower` would turn some other letters, such as the Kelvin sign, into another person's address."""
    return re.sub("[A-Z]", lambda letter: letter[0].lower(), text)


def as_person(given: str) -> str:
    person = lowered(address := given.strip())
    if person != LOCAL and not (_ADDRESS.fullmatch(person) and person.isprintable()):
        raise InputError(f"“{address}” is not an e-mail address. Give the one that the person signs in with.")
    return person


def collection_label(name: str, owner: str, user: str) -> str:
    """What a collection is called by this user."""
    return name if owner == user else f"{name} ({owner})"
