"""Importing kubernetes-asyncio without its generated models and APIs, which jobcore never uses.

Its packages import all of them up front, which doubles a command's start-up time and memory.
Only the commands take this short cut: as a library, jobcore leaves other packages alone.
"""

import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import Any

_ROOT = "kubernetes_asyncio"


def import_client_lightly() -> None:
    """Put off running its packages' __init__ files until something that they define is missed."""
    if _ROOT in sys.modules:
        return
    try:
        packages = [_empty_package(_ROOT + name) for name in ("", ".client", ".client.models")]
        vars(packages[1]).update(
            Configuration=import_module(f"{_ROOT}.client.configuration").Configuration,
            ApiClient=import_module(f"{_ROOT}.client.api_client").ApiClient,
        )
        import_module(f"{_ROOT}.config")
    except (ImportError, AttributeError):
        # It is missing or laid out differently. An ordinary import will sort that out.
        for name in [name for name in sys.modules if name.partition(".")[0] == _ROOT]:
            del sys.modules[name]
    else:
        for package in packages:
            _fill_on_demand(package)


def _empty_package(name: str) -> ModuleType:
    spec = find_spec(name)
    if spec is None:
        raise ImportError(name)
    package = sys.modules[name] = module_from_spec(spec)
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, package)
    return package


def _fill_on_demand(package: ModuleType) -> None:
    def fill(name: str) -> Any:
        del vars(package)["__getattr__"]
        assert package.__spec__
        assert package.__spec__.loader
        package.__spec__.loader.exec_module(package)
        return getattr(package, name)

    vars(package)["__getattr__"] = fill
