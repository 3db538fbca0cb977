"""How far a text may expand. A few lines of aliases can stand for gigabytes."""

from attrs import define, frozen

from jobcore.kubectl_yaml.errors import YamlError


@frozen
class Limits:
    mebibytes: int
    values: int
    depth: int

    def too_deep(self) -> str:
        return f"nested past the limit of {self.depth} levels"


@define
class Budget:
    """What one file has expanded to so far. An alias costs as much as what it stands for."""

    limits: Limits
    values: int = 0
    characters: int = 0

    def spend(self, values: int, characters: int = 0, *, depth: int) -> None:
        self.values += values
        self.characters += characters
        limits = self.limits
        if depth > limits.depth:
            raise YamlError(limits.too_deep())
        if self.values > limits.values:
            raise YamlError(f"past the limit of {limits.values:,} values, with aliases expanded")
        if self.characters > limits.mebibytes << 20:
            raise YamlError(f"past the limit of {limits.mebibytes} MiB, with aliases expanded")
