"""The `radiofix` command. Command modules import numerical libraries inside their functions only."""

import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated

import typer

import radiofix
from radiofix.cli.console import show_notes
from radiofix.core.errors import RadiofixError

_COMMANDS = "demo inspect fit locate track evaluate compare reproduce simulate serve record backup token"

app = typer.Typer(
    help="Indoor positioning from signal strength: learn from a survey, then say where each tag is.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for name in _COMMANDS.split():
    if find_spec(f"radiofix.cli.{name}"):
        command = getattr(import_module(f"radiofix.cli.{name}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"radiofix {radiofix.__version__}")
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    show_notes()


def main() -> None:
    """Run a command, and report a user's mistake as one plain message."""
    try:
        app(prog_name="radiofix")
    except RadiofixError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
