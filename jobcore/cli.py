"""The `jobcore` command.

A subcommand is a module named in the entry point group `jobcore.commands`. Its docstring is its
help, and it has `configure(parser)` and `run(arguments) -> exit status`. It imports optional
packages only inside `run`, so that help works on any install.
"""

import argparse
import io
import logging
import os
import signal
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import entry_points, version
from typing import NoReturn

BAD_INPUT = 2
_EXTRAS = {"jobcore_bench": "k8s", "jobcore_k8s": "k8s", "jobcore_fake": "server"}


class CommandError(Exception):
    """Ends a command with its message on standard error, and no traceback."""

    def __init__(self, message: str, status: int = BAD_INPUT) -> None:
        super().__init__(message)
        self.status = status


def printable(text: str) -> str:
    """Text from a cluster or a file, with whatever a terminal would act on spelt out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


class SafeParser(argparse.ArgumentParser):
    """Subcommands' parsers are of this class too."""

    def error(self, message: str) -> NoReturn:
        super().error(printable(message))  # It may quote an argument as typed.


class _PrintableFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _printable_lines(super().format(record))


def build_parser(only: str = "") -> argparse.ArgumentParser:
    """If `only` names a command, the others are not imported."""
    parser = SafeParser(prog="jobcore", description="Run and test Kubernetes Jobs.")
    parser.add_argument("--version", action="version", version=f"jobcore {version('jobcore')}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    entries = sorted(entry_points(group="jobcore.commands"), key=lambda entry: entry.name)
    for entry in [each for each in entries if each.name == only] or entries:
        module = entry.load()
        command = commands.add_parser(
            entry.name,
            help=module.__doc__.splitlines()[0],
            description=module.__doc__,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.configure(command)
        command.set_defaults(module=module)
    return parser


def main(words: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if words is None else words
    arguments = build_parser(*words[:1]).parse_args(words)
    extra = _EXTRAS.get(arguments.module.__name__.partition(".")[0])
    return run_command(
        f"jobcore {arguments.command}", lambda: arguments.module.run(arguments), extra
    )


def run_command(name: str, command: Callable[[], int], extra: str | None = None) -> int:
    """The command's exit status. `extra` has the packages that it may find missing."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Spell out what its encoding lacks, as stderr does.
        sys.stdout.reconfigure(errors="backslashreplace")
    if logging.lastResort:  # It prints the warnings of a command that sets up no logging.
        logging.lastResort.setFormatter(_PrintableFormatter())
    try:
        status = command()
        sys.stdout.flush()
    except CommandError as error:
        _complain(name, str(error))
        return error.status
    except ModuleNotFoundError as error:
        if extra is None:
            raise
        _complain(name, f"needs {error.name}: install jobcore with its [{extra}] extra")
        return BAD_INPUT
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Python would flush the closed pipe again on its way out, and report it.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return status


def _complain(name: str, message: str) -> None:
    print(f"{name}: {_printable_lines(message)}", file=sys.stderr)


def _printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
