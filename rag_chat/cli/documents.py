"""The commands that add, list, show and remove documents."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rag_chat.cli.terminal import AsJson, CollectionName, load_models, open_library, show, show_json, status_line, tell
from rag_chat.core.errors import NotFoundError

if TYPE_CHECKING:
    from rag_chat.collection import Collection
    from rag_chat.core.records import Job
    from rag_chat.library import Library

commands = typer.Typer()

WATCH_S = 3


@commands.command()
def add(
    paths: Annotated[list[str], typer.Argument(help="Files, folders and web addresses.")],
    password: Annotated[str | None, typer.Option(help="For locked files.")] = None,
    collection: CollectionName = "default",
    as_json: AsJson = False,
) -> None:
    """Add documents, and return once they are indexed. A bad file is named, and the rest go in."""
    with open_library() as library:
        target = library.collection(collection, create=True)
        jobs = _finish(library, target, target.queue(*paths, password=password))
    if as_json:
        show_json([{"name": job.name, "state": job.state, "error": job.error or None} for job in jobs])
    raise typer.Exit(int(any(job.failed for job in jobs)))


@commands.command()
def sync(
    folder: Path,
    watch: Annotated[bool, typer.Option("--watch", help="Keep following it until Ctrl+C.")] = False,
    collection: CollectionName = "default",
) -> None:
    """Follow the files that were added, changed, renamed and deleted in a folder."""
    with open_library() as library:
        target = library.collection(collection, create=True)
        if not watch:
            jobs = _sync(library, target, folder, retry=True)
            raise typer.Exit(int(any(job.failed for job in jobs)))
        complaint = ""
        while True:
            try:
                _sync(library, target, folder)
                complaint = ""
            except NotFoundError as error:
                if str(error) != complaint:
                    tell(complaint := str(error))
            time.sleep(WATCH_S)


@commands.command("list")
def list_documents(collection: CollectionName = "default", as_json: AsJson = False) -> None:
    """List the documents."""
    with open_library() as library:
        documents = library.collection(collection).documents()
    if as_json:
        show_json([asdict(document) for document in documents])
    elif not documents:
        tell("There are no documents yet. Add some with `rag-chat add PATH`.")
    else:
        for document in documents:
            show(f"{document.id}  {document.name}  ({document.describe()})")


@commands.command("show")
def show_document(name: str, collection: CollectionName = "default", as_json: AsJson = False) -> None:
    """Print a document's text as it was read. NAME is its name or id."""
    with open_library() as library:
        source = library.collection(collection)
        document = source.document(name)
        passages = source.passages(document.id)
    if as_json:
        parts = [{"page": passage.page, "location": passage.location, "text": passage.text} for passage in passages]
        show_json(asdict(document) | {"passages": parts})
    else:
        show("\n\n".join(passage.text for passage in passages))
        for note in document.notes:
            tell(note)


@commands.command()
def remove(names: list[str], collection: CollectionName = "default") -> None:
    """Erase documents from the library, by name or id. Your own files are not touched."""
    with open_library() as library:
        library.collection(collection).remove(*names)
    tell(f"Removed {', '.join(names)}.")


def _sync(library: "Library", collection: "Collection", folder: Path, retry: bool = False) -> list["Job"]:
    changes = collection.sync(folder, retry=retry)
    for verb, names in (("Renamed to", changes.renamed), ("Removed", changes.removed)):
        for name in names:
            tell(f"{verb} {name}.")
    return _finish(library, collection, changes.job_ids, keep_failed=True)


def _finish(
    library: "Library", collection: "Collection", job_ids: Sequence[int], keep_failed: bool = False
) -> list["Job"]:
    from rag_chat.ingestion.backlog import summarise

    if collection.backlog().is_waiting:
        load_models(library, lambda: library.models.embedder(collection.embedders()[0]))
    with status_line() as report:
        jobs = collection.finish(job_ids, lambda backlog: report(backlog.describe()), keep_failed=keep_failed)
    for job in jobs:
        if job.failed:
            tell(f"{job.name}: {job.error}")
    read = {job.document_id for job in jobs}
    for document in collection.documents() if read else ():
        for note in document.notes if document.id in read else ():
            tell(f"{document.name}: {note}")
    if jobs:
        tell(summarise(jobs))
    return jobs
