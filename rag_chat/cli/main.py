"""The `rag-chat` command."""

import io
import sys
from typing import Annotated

import typer

from rag_chat.cli import documents, learning, programs, questions, teams, upkeep
from rag_chat.cli.terminal import tell
from rag_chat.core.errors import RagChatError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def start(context: typer.Context) -> None:
    """Chat with your own documents. With no command, start the web app."""
    if context.invoked_subcommand is None:
        serve()


@app.command()
def serve(
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Default: 8501.")] = None,
    host: Annotated[str | None, typer.Option(help="Default: 127.0.0.1. Any other computer needs sign-in.")] = None,
) -> None:
    """Start the web app."""
    from rag_chat.ui.server import run

    run(host, port)


for module in (documents, questions, learning, programs, teams, upkeep):
    app.add_typer(module.commands)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a pipe on Windows is otherwise in a legacy code page
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        app()
    except RagChatError as error:
        tell(str(error))
        sys.exit(1)
