"""The commands for feedback and training."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from rag_chat.cli.terminal import AsJson, CollectionName, load_models, open_library, show, show_json, status_line, tell
from rag_chat.core.errors import InputError

commands = typer.Typer()


@commands.command()
def learn(
    file: Annotated[Path | None, typer.Argument(help="Labelled questions. Default: the feedback.")] = None,
    joint: Annotated[bool, typer.Option("--joint", help="Train search and a generator together, on answers.")] = False,
    generator: Annotated[str | None, typer.Option(help="With --joint. Default: google/flan-t5-small.")] = None,
    top_only: Annotated[bool, typer.Option("--top-only", help="With --joint: read the top passage alone.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Roll back the latest training.")] = False,
    collection: CollectionName = "default",
    as_json: AsJson = False,
) -> None:
    """Train search, and keep the result only if it wins on questions that were held back."""
    from rag_chat.learning.api import DEFAULT_GENERATOR

    if ((generator or top_only) and not joint) or (undo and (file or joint)):
        raise InputError("--generator and --top-only need --joint, and --undo goes alone.")
    with open_library() as library:
        target = library.collection(collection)
        if undo:
            undone = target.learning.roll_back()
            message = f"Rolled back: {undone.summary}" if undone else "Nothing has been learned."
            return show_json({"message": message}) if as_json else show(message)
        load_models(library, lambda: target.load_models(answers=False, follow_ups=False))
        with status_line() as status:
            target.wait(lambda backlog: status(backlog.describe()))
            stages = set()

            def report(progress: str) -> None:
                status(progress)
                if (stage := progress.partition(":")[0]) not in stages:  # so that a log shows progress too
                    stages.add(stage)
                    tell(stage)

            options = {"joint": joint, "top_only": top_only}
            outcome = target.learning.learn(file, generator=generator or DEFAULT_GENERATOR, report=report, **options)
        folder = target.learning.generator() if outcome.kept else None
    if as_json:
        return show_json(asdict(outcome) | {"generator": folder})
    for way, figures in outcome.figures.items():
        show(f"{way:21}" + "".join(f"  {name} {value:.3f}" for name, value in figures.items()))
    return show(outcome.message + (f"\nTo chat with the generator, set RAG_CHAT_MODEL to {folder}" if folder else ""))


@commands.command()
def feedback(collection: CollectionName = "default") -> None:
    """Print the feedback as JSON Lines."""
    with open_library() as library:
        show(library.collection(collection).learning.export(), end="")
