"""Reading and writing YAML as kubectl means it: manifests, scripts and kubeconfigs."""

from jobcore.kubectl_yaml.errors import YamlError
from jobcore.kubectl_yaml.limits import Limits
from jobcore.kubectl_yaml.reader import read_yaml
from jobcore.kubectl_yaml.values import line_of, to_json
from jobcore.kubectl_yaml.writer import to_yaml

__all__ = ["Limits", "YamlError", "line_of", "read_yaml", "to_json", "to_yaml"]
