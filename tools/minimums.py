"""Print the lowest version that pyproject.toml allows of each dependency, as pip constraints."""

import re
import tomllib
from pathlib import Path

_FLOOR = re.compile(r"([\w.-]+)>=([\d.]+)(;.*)?")
_UNSHIPPED_EXTRAS = ("dev", "bench")


def minimums(project: dict) -> dict[str, str]:
    """Raises SystemExit unless each package has one floor, which one install can then test."""
    extras = project["optional-dependencies"]
    shipped = [extras[name] for name in extras if name not in _UNSHIPPED_EXTRAS]
    floors: dict[str, str] = {}
    for requirement in (each for group in (project["dependencies"], *shipped) for each in group):
        if requirement.startswith("jobcore["):
            continue
        if not (match := _FLOOR.fullmatch(requirement)):
            raise SystemExit(f"{requirement} must declare a minimum, as NAME>=VERSION")
        if floors.setdefault(match[1], match[2]) != match[2]:
            raise SystemExit(f"{match[1]} has two minimums: {floors[match[1]]} and {match[2]}")
    return floors


if __name__ == "__main__":
    text = (Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8")
    for name, version in minimums(tomllib.loads(text)["project"]).items():
        print(f"{name}=={version}")
