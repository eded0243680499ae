"""Collections, and whom they are shared with."""

from typing import Literal

from fastapi import APIRouter

from rag_chat.api.common import OpenCollection, OpenLibrary
from rag_chat.core.people import Role

router = APIRouter()


@router.get("/collections")
def list_collections(library: OpenLibrary) -> list[str]:
    """The names of your own, then of those that others share with you."""
    return library.collections()


@router.post("/collections", status_code=204)
def create_collection(library: OpenLibrary, name: str) -> None:
    """Create a private collection, unless it is there."""
    library.collection(name, create=True)


@router.get("/shares")
def list_shares(collection: OpenCollection) -> dict[str, Role]:
    """Whom your collection is shared with."""
    return collection.shares()


@router.put("/shares", status_code=204)
def share(collection: OpenCollection, person: str, role: Literal["reader", "editor"] = "reader") -> None:
    """Share your collection with an e-mail address, or with `everyone`."""
    collection.share(person, role)


@router.delete("/shares", status_code=204)
def unshare(collection: OpenCollection, person: str) -> None:
    """Take a share back, at once."""
    collection.share(person, None)
