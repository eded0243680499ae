"""The commands that let other programs in."""

import typer

from rag_chat.cli.terminal import AsJson, CollectionName, open_library, show, show_json, tell

commands = typer.Typer()
token = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
commands.add_typer(token, name="token", help="Create, list and revoke the HTTP API's tokens.")


@token.command()
def create(name: str) -> None:
    """Print a new token. It is shown only this once."""
    with open_library() as library:
        show(library.tokens.create(name))


@token.command("list")
def list_tokens(as_json: AsJson = False) -> None:
    """List the tokens' names."""
    with open_library() as library:
        tokens = library.tokens.all()
    if as_json:
        show_json([{"name": name, "created": created} for name, created in tokens.items()])
    else:
        show("".join(f"{created.astimezone():%Y-%m-%d}  {name}\n" for name, created in tokens.items()), end="")


@token.command()
def revoke(name: str) -> None:
    """Stop a token from working, at once."""
    with open_library() as library:
        library.tokens.revoke(name)
    tell(f"Revoked {name}.")


@commands.command()
def mcp(collection: CollectionName = "default") -> None:
    """Serve one collection to a Model Context Protocol client, on standard input and output."""
    from rag_chat.api.mcp_server import create_server

    with open_library() as library:
        create_server(library, library.collection(collection).name).run()
