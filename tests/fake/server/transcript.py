"""A client that records each reply in a form that two servers can be compared by."""

import json
import re

from tests.fake.server.harness import connect

_UID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_RECENT_TIME = re.compile(r"20(2[5-9]|[3-9]\d)-\d\d-\d\dT[\d:.]{8,}Z")
_AGE = re.compile(r"\b\d+s\b|\b\d+(y\d+d|y)\b")
_OPAQUE = ("resourceVersion", "continue")
_PATCHES = {
    "merge": "application/merge-patch+json",
    "json": "application/json-patch+json",
    "strategic": "application/strategic-merge-patch+json",
    "apply": "application/apply-patch+yaml",
}


class Transcript:
    """In a path, `~` stands for the scenario's own namespace."""

    def __init__(self, kubeconfig, namespace):
        self.http = connect(kubeconfig)
        self.namespace = namespace
        self.entries = []

    def send(self, method, path, body=None, *, headers=None, keep=lambda reply: reply, **query):
        content = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        reply = self.http.request(
            method,
            path.replace("~", f"namespaces/{self.namespace}"),
            content=content,
            headers={"Content-Type": "application/json", **(headers or {})},
            params=query or None,
        )
        value = _decode(reply, watch="watch" in query or "/watch/" in path)
        seen = {"code": reply.status_code}
        if reply.is_success:
            seen |= {
                "body": _comparable(keep(value)),
                "warnings": reply.headers.get_list("Warning"),
            }
        else:
            seen |= _failure(value)
        self.entries.append((f"{method} {path} {query or ''} {(content or b'')[:600]!r}", seen))
        return value

    def get(self, path, **more):
        return self.send("GET", path, **more)

    def post(self, path, body, **more):
        return self.send("POST", path, body, **more)

    def put(self, path, body, **more):
        return self.send("PUT", path, body, **more)

    def patch(self, path, body, kind="merge", **more):
        return self.send("PATCH", path, body, headers={"Content-Type": _PATCHES[kind]}, **more)

    def delete(self, path, body=None, **more):
        return self.send("DELETE", path, body, **more)


def _decode(reply, watch):
    if "json" not in reply.headers.get("Content-Type", ""):
        return reply.text
    if watch and reply.is_success:
        return [json.loads(line) for line in reply.text.splitlines()]
    return reply.json()


def _failure(status):
    """Messages are compared only where clients show or match them: Go's decoders word the rest."""
    causes = status.get("details", {}).get("causes", ())
    seen = {
        "reason": status.get("reason"),
        "causes": sorted({(each.get("field", ""), each.get("reason", "")) for each in causes}),
    }
    if status["code"] in (401, 403, 404, 405, 409, 413):
        seen["message"] = re.sub(r"\(\d+\)", "(N)", _comparable(status["message"]))
    return seen


def _comparable(value, key=None):
    if isinstance(value, dict):
        ignored = ("managedFields", "description")
        kept = {k: v for k, v in value.items() if k not in ignored and (k, v) != ("continue", "")}
        return {name: _comparable(child, name) for name, child in kept.items()}
    if isinstance(value, list):
        return [_comparable(item, key) for item in value]
    if not isinstance(value, str):
        return value
    if key in _OPAQUE and value:
        return "OPAQUE"
    value = _RECENT_TIME.sub("TIME", _UID.sub("UID", value))
    return _AGE.sub("AGE", value) if key == "cells" else value


def differences(real, fake, path=""):
    """One line for each place where they differ."""
    if isinstance(real, dict) and isinstance(fake, dict):
        for key in sorted(real.keys() | fake.keys()):
            yield from differences(real.get(key, ...), fake.get(key, ...), f"{path}.{key}")
    elif isinstance(real, list) and isinstance(fake, list) and len(real) == len(fake):
        for index, pair in enumerate(zip(real, fake, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif real != fake:
        yield f"{path}: real {real!r:.400}, fake {fake!r:.400}"
