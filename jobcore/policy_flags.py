"""The command-line flags that set a default Policy: one for each of its settings."""

from argparse import ArgumentParser, Namespace

from jobcore.cli import CommandError
from jobcore.model.keys import PREFIX
from jobcore.model.policy import SETTINGS, Policy


def add_policy_flags(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("default policy", f"A Job's {PREFIX} annotations win.")
    for each in SETTINGS.values():
        meaning = f"{each.meaning[0].lower()}{each.meaning[1:]} ({each.default})"
        group.add_argument(each.flag, dest=each.name, metavar=each.type.placeholder, help=meaning)


def policy_from(arguments: Namespace) -> Policy:
    """Raises CommandError, naming the flag, for a bad value."""
    values = {}
    for each in SETTINGS.values():
        if (text := vars(arguments)[each.name]) is not None:
            try:
                values[each.field] = each.read(text)
            except ValueError as error:
                raise CommandError(f"{each.flag} is {text[:60]!r}, but it {error}") from None
    try:
        return Policy(**values)
    except ValueError as error:
        raise CommandError(str(error)) from None


def policy_words(arguments: Namespace) -> list[str]:
    """The policy flags that were given, checked, as words for another command line."""
    policy_from(arguments)
    given = ((each.flag, vars(arguments)[each.name]) for each in SETTINGS.values())
    return [f"{flag}={text}" for flag, text in given if text is not None]
