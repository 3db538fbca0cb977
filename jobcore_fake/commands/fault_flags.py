"""The flags that set the faults which `serve`'s clients meet."""

from __future__ import annotations

import argparse
from typing import Any


def add_fault_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("API faults")
    group.add_argument(
        "--fault",
        type=_chance,
        action="append",
        default=[],
        metavar="NAME=CHANCE",
        help="a fault and its chance from 0 to 1, such as throttled=0.1, or longest=SECONDS for "
        "the most that a fault lasts; may be repeated",
    )
    group.add_argument(
        "--fault-seed", type=int, default=0, metavar="N", help="seeds the chances (default: 0)"
    )
    group.add_argument(
        "--fault-client",
        default="",
        metavar="PREFIX",
        help="strike only clients whose User-Agent starts with this",
    )
    group.add_argument(
        "--fault-resource",
        action="append",
        default=[],
        metavar="NAME",
        help="strike only requests for this resource, such as pods; may be repeated",
    )


def fault_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """The flags as a body for `/jobcore/faults`."""
    return {
        "faults": dict(arguments.fault),
        "seed": arguments.fault_seed,
        "client": arguments.fault_client,
        "resources": arguments.fault_resource,
    }


def _chance(text: str) -> tuple[str, float]:
    name, _, number = text.partition("=")
    try:
        return name, float(number)
    except ValueError:
        message = f"{text!r} is not NAME=CHANCE, such as throttled=0.1"
        raise argparse.ArgumentTypeError(message) from None
