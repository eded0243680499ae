"""The commands for sharing, and for moving to a server."""

from pathlib import Path
from typing import Annotated

import typer

from rag_chat.cli.terminal import AsJson, CollectionName, open_library, show, show_json, status_line, tell

commands = typer.Typer()


@commands.command()
def share(
    person: Annotated[str | None, typer.Argument(help="An e-mail address, or “everyone”.")] = None,
    editor: Annotated[bool, typer.Option("--editor", help="They may also add and remove documents.")] = False,
    stop: Annotated[bool, typer.Option("--stop", help="Take the share back.")] = False,
    collection: CollectionName = "default",
    as_json: AsJson = False,
) -> None:
    """Share a collection, and print whom it is shared with."""
    with open_library() as library:
        target = library.collection(collection)
        if person:
            target.share(person, None if stop else "editor" if editor else "reader")
        shares = target.shares()
    if as_json:
        show_json(shares)
    else:
        show("\n".join(f"{role}  {name}" for name, role in shares.items()) or "It is private.")


@commands.command()
def hand_over(person: str) -> None:
    """Give your collections, chats and feedback to the person with this e-mail address."""
    with open_library() as library:
        library.hand_over(person)
    tell(f"They now belong to {person}.")


@commands.command()
def move(home: Annotated[Path | None, typer.Argument(help="Default: RAG_CHAT_HOME.")] = None) -> None:
    """Copy a home's whole library into the empty database at RAG_CHAT_DATABASE."""
    with open_library() as library, status_line() as report:
        library.move_in(home, report)
    tell("The library is in the database now. The one in the home is unchanged: see docs/teams.md to delete it.")
