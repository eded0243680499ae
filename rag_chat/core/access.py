"""What one user may do with one collection. It is looked up at every call, so taking a share back works at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from rag_chat.core.errors import AccessError, NotFoundError
from rag_chat.core.people import ROLES, Role, User

REFUSALS = {
    "editor": "You can read this collection, but not change it. Ask its owner to make you an editor.",
    "owner": "Only the owner of this collection can do that.",
}


@dataclass(frozen=True, slots=True)
class Access:
    user: User
    role: Callable[[], Role | None]

    def allows(self, needed: Role, *, admin: bool = False) -> bool:
        role = self.role()
        return role is not None and ROLES.index(role) >= ROLES.index(needed) and (self.user.is_admin or not admin)

    def require(self, needed: Role, *, admin: bool = False) -> None:
        if not self.allows(needed):
            if self.role() is None:
                raise NotFoundError("This collection has been deleted, or is no longer shared with you.")
            raise AccessError(REFUSALS.get(needed, REFUSALS["owner"]))
        if admin:
            self.user.require_admin()


class Guarded(Protocol):
    access: Access


G = TypeVar("G", bound=Guarded)
P = ParamSpec("P")
T = TypeVar("T")


def needs(
    role: Role, *, admin: bool = False
) -> Callable[[Callable[Concatenate[G, P], T]], Callable[Concatenate[G, P], T]]:
    def guard(method: Callable[Concatenate[G, P], T]) -> Callable[Concatenate[G, P], T]:
        @wraps(method)
        def guarded(self: G, /, *args: P.args, **options: P.kwargs) -> T:
            self.access.require(role, admin=admin)
            return method(self, *args, **options)

        return guarded

    return guard
