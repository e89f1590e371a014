"""The `smoothbayes` command."""

import errno
import io
import sys
from importlib import import_module
from typing import Annotated

import typer

from smoothbayes.errors import UserError

# Each is a function in the module of its name.
COMMANDS = ("run", "demo", "inspect", "watch", "repeat", "plan")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"smoothbayes {version('smoothbayes')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Connectivity matrices from NWB recordings."""


def build_app(names: tuple[str, ...]) -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
    )
    app.callback()(_root)
    for name in names:
        app.command(name)(getattr(import_module(f"smoothbayes.cli.{name}"), name))
    return app


def main() -> None:
    """Run one command, importing no other."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    asked = tuple(name for name in sys.argv[1:2] if name in COMMANDS)
    try:
        build_app(asked or COMMANDS)()
    except (UserError, OSError) as error:
        full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        remedy = ". Free some space and run again: finished work is kept." if full else ""
        typer.echo(f"Error: {error}{remedy}", err=True)
        sys.exit(1)
