"""The objects in samples.yaml, each with its type and a name."""

from pathlib import Path

import orjson
import yaml

from jobcore_fake.api.served import BUILT_IN

NAMESPACE = "samples"


def _read():
    listed = yaml.safe_load(Path(__file__).with_name("samples.yaml").read_text("utf-8"))
    for key, bodies in orjson.loads(orjson.dumps(listed)).items():  # Aliases become copies.
        resource = BUILT_IN[key].resource
        for position, body in enumerate(bodies):
            name = f"{resource.api_version}-{position}".replace("/", "-").replace(".", "-")
            metadata = {"name": name} | body.get("metadata", {})
            types = {"apiVersion": resource.api_version, "kind": resource.kind}
            yield resource, types | body | {"metadata": metadata}


SAMPLES = list(_read())


def path_of(resource):
    scope = f"/namespaces/{NAMESPACE}" if resource.namespaced else ""
    return f"/{'apis' if resource.group else 'api'}/{resource.api_version}{scope}/{resource.plural}"
