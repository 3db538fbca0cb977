"""What a table of rules is made of. A rule is given a struct and the path to it."""

import ipaddress
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from jobcore import Json
from jobcore.model.quantities import parse_quantity
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_present, entries
from jobcore.validation.labels import check_labels
from jobcore.validation.names import NameFormat, Problems, dns_subdomain, invalid
from jobcore_fake.api.validation.fields import check_between, check_option, check_unique, given
from jobcore_fake.api.validation.names import ip_address, port_name

Rule: TypeAlias = Callable[[Json, str], Errors]
Rules: TypeAlias = dict[str, list[Rule]]

dns_1035_label = NameFormat(
    "[a-z]([-a-z0-9]*[a-z0-9])?",
    63,
    "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an "
    "alphabetic character, and end with an alphanumeric character",
    "my-name",
    "abc-123",
).problems


def spelt(grammar: Callable[[Any], Problems], *fields: str) -> Rule:
    """Each field that is there, or each item of a list, follows the grammar."""

    def rule(struct: Json, path: str) -> Errors:
        for field in fields:
            if isinstance(value := struct.get(field), list):
                for item, at in entries(struct, field, path):
                    yield from invalid(at, item, grammar(item))
            elif value is not None:
                yield from invalid(f"{path}.{field}", value, grammar(value))

    return rule


def needed(*fields: str) -> Rule:
    def rule(struct: Json, path: str) -> Errors:
        for field in fields:
            yield from check_present(struct, field, path)

    return rule


def between(field: str, least: int, most: int) -> Rule:
    return lambda struct, path: check_between(struct, field, path, least, most)


def among(field: str, *choices: str) -> Rule:
    return lambda struct, path: check_option(struct, field, path, choices)


def labels(field: str) -> Rule:
    return lambda struct, path: check_labels(struct.get(field, {}), f"{path}.{field}")


def one_of(*fields: str) -> Rule:
    def rule(struct: Json, path: str) -> Errors:
        found, detail = given(struct, fields), f"must specify exactly one of {', '.join(fields)}"
        if not found:
            yield FieldError.required(path, detail)
        elif len(found) > 1:
            yield FieldError.forbidden(f"{path}.{found[1]}", detail)

    return rule


def distinct(field: str, *keys: str) -> Rule:
    """No two items of a list agree in all of these keys."""

    def rule(struct: Json, path: str) -> Errors:
        seen: set[object] = set()
        for item, at in entries(struct, field, path):
            identity = "/".join(str(item.get(key, "")) for key in keys)
            yield from check_unique(identity, seen, f"{at}.{keys[0]}")

    return rule


def no_repeats(field: str) -> Rule:
    def rule(struct: Json, path: str) -> Errors:
        seen: set[str] = set()
        for item, at in entries(struct, field, path):
            yield from check_unique(str(item), seen, at)

    return rule


def amounts(*fields: str) -> Rule:
    """No quantity in these maps is negative."""

    def rule(struct: Json, path: str) -> Errors:
        for field in fields:
            for name, amount in struct.get(field, {}).items():
                yield from invalid(f"{path}.{field}[{name}]", amount, not_negative(amount))

    return rule


def check_all(rules: Sequence[Rule], struct: Json, path: str) -> Errors:
    for rule in rules:
        yield from rule(struct, path)


def not_negative(amount: str | int) -> Problems:
    return ("must be greater than or equal to 0",) if parse_quantity(amount) < 0 else ()


def positive(amount: str | int) -> Problems:
    return ("must be greater than 0",) if parse_quantity(amount) <= 0 else ()


def port(value: str | int) -> Problems:
    if isinstance(value, str):
        return port_name(value)
    return () if 0 < value < 2**16 else ("must be between 1 and 65535, inclusive",)


def driver_name(text: str) -> Problems:
    too_long = ("must be no more than 63 characters",) if len(text) > 63 else ()
    return too_long or dns_subdomain(text.lower())


def cidr(text: str) -> Problems:
    try:
        ipaddress.ip_network(text if "/" in text else "", strict=False)
    except ValueError:
        return ("must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)",)
    return ()


def routable_address(text: str) -> Problems:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return ip_address(text)
    rules = (
        (address.is_unspecified, f"may not be unspecified ({text})"),
        (address.is_loopback, "may not be in the loopback range (127.0.0.0/8, ::1/128)"),
        (address.is_link_local, "may not be in the link-local range (169.254.0.0/16, fe80::/10)"),
    )
    return tuple(problem for broken, problem in rules if broken)
