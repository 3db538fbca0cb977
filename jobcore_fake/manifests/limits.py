"""How much input is read, and the error for input that is refused."""

from attrs import define

MAX_BYTES = 4 * 2**20
MAX_DEPTH = 100
MAX_VALUES = 250_000


class ManifestError(ValueError):
    """A manifest cannot be used. The message says where and why."""


@define
class Budget:
    """What one file has expanded to so far. An alias costs as much as what it stands for."""

    values: int = 0
    characters: int = 0

    def spend(self, values: int, characters: int = 0, *, depth: int) -> None:
        self.values += values
        self.characters += characters
        if depth > MAX_DEPTH:
            raise too_deep()
        if self.values > MAX_VALUES:
            raise ManifestError(f"past the limit of {MAX_VALUES:,} values, with aliases expanded")
        if self.characters > MAX_BYTES:
            raise ManifestError(f"past the limit of {MAX_BYTES >> 20} MiB, with aliases expanded")


def too_deep() -> ManifestError:
    return ManifestError(f"nested past the limit of {MAX_DEPTH} levels")
