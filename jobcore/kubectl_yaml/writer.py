"""Writing YAML that kubectl reads as it was meant."""

import math
import re

import yaml

from jobcore.model.wire import Json


def to_yaml(*documents: Json) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, width=math.inf)


class _Dumper(yaml.SafeDumper):
    """Quotes more than PyYAML does: kubectl would read y as true, and 1e3 or 0o7 as numbers."""

    def ignore_aliases(self, data: object) -> bool:
        return True  # With an alias, editing one place of the output would change another.

    def represent_text(self, text: str) -> yaml.ScalarNode:
        is_a_word = re.fullmatch(r"(--)?[A-Za-z/][\w./:=+-]+", text)
        quote = "'" if text.isprintable() else '"'  # Only double quotes can hold escapes.
        return self.represent_scalar("tag:yaml.org,2002:str", text, None if is_a_word else quote)


_Dumper.add_representer(str, _Dumper.represent_text)
