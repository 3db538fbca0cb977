"""One random request about one object. It is plain JSON, so that it can be recorded."""

from jobcore_fake.api.patches.merge import merge_patch
from tests.fake.differential.builtin import METADATA, draw

NAME = "it"
MANAGERS = "one", "two", "three", "kubectl"
VERBS = "create", "apply", "merge", "strategic", "replace", "delete"


def _fields(subject, random):
    body = draw(subject.fields, random)
    metadata = draw(METADATA, random) if random.random() < 0.4 else {}
    if subject.status and random.random() < 0.1:
        body["status"] = draw(subject.status, random)
    return body | {"metadata": metadata}


def _over(valid, fields):
    """As a merge patch, but it keeps the nulls."""
    if not (isinstance(valid, dict) and isinstance(fields, dict)):
        return fields
    return valid | {key: _over(valid.get(key), value) for key, value in fields.items()}


def draw_request(subject, verb, random):
    request = {"verb": verb, "manager": random.choice(MANAGERS), "body": _fields(subject, random)}
    parts = [""] * 5 + ["status"] * 2 * bool(subject.status) + ["scale"] * subject.scales
    part = "" if verb in ("create", "delete") else random.choice(parts)
    if part == "status":
        more = request["body"] if random.random() < 0.15 else {"metadata": {}}
        request["body"] = more | {"status": draw(subject.status, random)}
    elif part == "scale":
        request["body"] = {"metadata": {}, "spec": {"replicas": random.choice([0, 1, 2, 3, -1])}}
    elif verb == "create" or (verb == "apply" and random.random() < 0.7):
        request["body"] = _over(subject.valid, request["body"])
    if verb == "delete":
        request["body"] = {"propagationPolicy": "Background"}
    # A listed difference: a request with two faults may be refused for either.
    is_negative = part == "scale" and request["body"]["spec"]["replicas"] < 0
    oddity = random.random()
    options = {
        "subresource": part,
        "force": verb == "apply" and random.random() < 0.5,
        "dry_run": oddity < 0.05,
        "strict": verb != "delete" and random.random() < 0.2,
        "stale": verb not in ("create", "delete") and oddity > 0.97 and not is_negative,
    }
    return request | {name: value for name, value in options.items() if value}


def as_http(request, collection, type_meta, get):
    """The method, target, content type and body. `get` reads a path, for a replace."""
    verb, body, part = request["verb"], request["body"], request.get("subresource")
    path = f"{collection}/{NAME}" + (f"/{part}" if part else "")
    if verb == "delete":
        return "DELETE", path, "json", body | ({"dryRun": ["All"]} if "dry_run" in request else {})
    query = f"?fieldManager={request['manager']}"
    for option, text in [("force", "force=true"), ("dry_run", "dryRun=All")]:
        query += f"&{text}" * (option in request)
    query += "&fieldValidation=Strict" * ("strict" in request)
    if part == "scale":
        type_meta = {"apiVersion": "autoscaling/v1", "kind": "Scale"}
    metadata = body["metadata"] | ({"resourceVersion": "1"} if "stale" in request else {})
    body = body | {"metadata": metadata}
    whole = type_meta | body | {"metadata": metadata | {"name": NAME}}
    match verb:
        case "create":
            return "POST", collection + query, "json", whole
        case "apply":
            return "PATCH", path + query, "apply-patch+yaml", whole
        case "replace":
            return "PUT", path + query, "json", merge_patch(get(path), whole)
    return "PATCH", path + query, f"{verb}-merge-patch+json".removeprefix("merge-"), body
