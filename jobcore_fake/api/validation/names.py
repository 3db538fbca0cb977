"""The grammars of keys, ports, paths and addresses. Each gives the API server's complaints."""

import ipaddress
import re

from jobcore.validation.names import NameFormat, Problems, dns_subdomain

_data_key = NameFormat(
    "[-._a-zA-Z0-9]+",
    253,
    "a valid config key must consist of alphanumeric characters, '-', '_' or '.'",
    "key.name",
    "KEY_NAME",
    "key-name",
).problems


def data_key(text: str) -> Problems:
    """A key of a ConfigMap or a Secret, which may become a file's name."""
    if text in (".", ".."):
        return (f"must not be '{text}'",)
    return (*_data_key(text), *(("must not start with '..'",) if text.startswith("..") else ()))


def port_name(text: str) -> Problems:
    rules = (
        (len(text) > 15, "must be no more than 15 characters"),
        (
            not re.fullmatch("[-a-z0-9]+", text),
            "must contain only alpha-numeric characters (a-z, 0-9), and hyphens (-)",
        ),
        (not re.search("[a-z]", text), "must contain at least one letter (a-z)"),
        ("--" in text, "must not contain consecutive hyphens"),
        (text != text.strip("-"), "must not begin or end with a hyphen"),
    )
    return tuple(problem for broken, problem in rules if broken)


def no_backsteps(path: str) -> Problems:
    return ("must not contain '..'",) if ".." in path.split("/") else ()


def descending_path(path: str) -> Problems:
    """A path that stays inside the folder that it is relative to."""
    absolute = ("must be a relative path",) if path.startswith("/") else ()
    return (*absolute, *no_backsteps(path))


def projected_path(path: str) -> Problems:
    """The kubelet keeps names that start with two dots for itself."""
    reserved = path.startswith("..") and not path.startswith("../")
    return (*descending_path(path), *(("must not start with '..'",) if reserved else ()))


def name_prefix(text: str) -> Problems:
    """A subdomain, or the start of one that ends in a dash."""
    return dns_subdomain(text[:-2] + "a" if len(text) > 1 and text.endswith("-") else text)


def ip_address(text: str) -> Problems:
    """As old fields take it: IPv4 numbers may have leading zeros."""
    try:
        ipaddress.ip_address(re.sub(r"(?<![^.:])0+(?=[0-9]+(\.|$))", "", text).replace("%", "/"))
    except ValueError:
        return ("must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)",)
    return ()
