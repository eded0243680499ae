"""The commands that look after a library and its models."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from rag_chat.cli.terminal import AsJson, CollectionName, load_models, open_library, show, show_json, status_line, tell
from rag_chat.models import catalog

commands = typer.Typer()


@commands.command()
def download(
    languages: Annotated[bool, typer.Option("--languages", help="Also those for languages besides English.")] = False,
) -> None:
    """Fetch the models now, so that everything works offline afterwards."""
    with open_library() as library:
        load_models(library, lambda: library.collection().load_models(answers=True, follow_ups=False))
        if languages:
            load_models(library, lambda: library.models.embedder(catalog.ANY_LANGUAGE))
    tell("The models are ready.")


@commands.command()
def collections(as_json: AsJson = False) -> None:
    """List the collections."""
    with open_library() as library:
        names = library.collections()
    if as_json:
        show_json(names)
    else:
        show("\n".join(names))


@commands.command()
def embedder(
    name: Annotated[str | None, typer.Argument(help="A sentence-transformers name or folder.")] = None,
    collection: CollectionName = "default",
) -> None:
    """Print the collection's embedder, or change it. Search goes on working meanwhile."""
    with open_library() as library:
        target = library.collection(collection)
        if name:
            load_models(library, lambda: target.use_embedder(name))
            with status_line() as report:
                target.wait(lambda backlog: report(backlog.describe()))
        show(" is being replaced by ".join(target.embedders()))


@commands.command()
def backup(file: Path) -> None:
    """Write all collections, originals and chats to a new ZIP file."""
    with open_library() as library:
        library.backup(file)
    tell(f"Backed up to {file}.")


@commands.command()
def restore(file: Path) -> None:
    """Fill an empty library from a backup."""
    with open_library() as library:
        library.restore(file)
        tell(f"Restored into {'the database' if library.settings.database else library.settings.home}.")


@commands.command()
def check(
    repair: Annotated[bool, typer.Option("--repair", help="Mend what is found.")] = False, as_json: AsJson = False
) -> None:
    """Check that the indexes and originals agree with the database."""
    with open_library() as library:
        problems = library.check(repair=repair)
    if as_json:
        show_json([asdict(problem) for problem in problems])
    else:
        lines = [problem.description + (" Repaired." if problem.repaired else "") for problem in problems]
        show("\n".join(lines) or "No problems were found.")
    if remaining := [problem for problem in problems if not problem.repaired]:
        tell("Add the files again, or restore a backup." if repair else "Run `rag-chat check --repair`.")
    raise typer.Exit(int(bool(remaining)))
