"""The two servers behind one interface, and what is compared of their replies."""

import json
import re
import secrets
import ssl
import time
from http.client import HTTPSConnection
from urllib.parse import urlsplit

from jobcore import ApiError
from jobcore_fake import VirtualClock
from jobcore_fake.api import ApiServer
from jobcore_fake.api.store import edited
from jobcore_fake.server.formats import ReplyFormat
from jobcore_fake.server.messages import HttpRequest, HttpResponse
from jobcore_fake.server.paths import find_target, split_path
from jobcore_fake.server.query import Query
from jobcore_fake.server.writes import scale_of, write
from jobcore_fake.system.definitions import DefinitionController
from tests.fake.differential.requests import NAME, as_http

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_UID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# Each server picks these for itself.
_CHOSEN = {"creationTimestamp", "deletionTimestamp", "time", "resourceVersion", "namespace"}
_CHOSEN |= {"clusterIP", "clusterIPs", "nodePort"}


class RealServer:
    def __init__(self, plane):
        tls = ssl.create_default_context(cafile=plane.authority)
        self._connection = HTTPSConnection(urlsplit(plane.url).netloc, context=tls)
        self._token = plane.token

    def close(self):
        self._connection.close()

    def send(self, method, target, content_type="json", body=None):
        headers = {"Authorization": f"Bearer {self._token}"}
        headers["Content-Type"] = f"application/{content_type}"
        self._connection.request(method, target, body and json.dumps(body), headers)
        reply = self._connection.getresponse()
        text = reply.read()
        return reply.status, json.loads(text) if text.startswith(b"{") else {}


class FakeServer:
    """The fake's API server with no controller, as the real one has none here, and no socket."""

    def __init__(self):
        self._api = ApiServer(VirtualClock())
        DefinitionController(self._api)  # This one is a part of kube-apiserver.

    def send(self, method, target, content_type="json", body=None):
        api, (path, _, query) = self._api, target.partition("?")
        headers = {"content-type": f"application/{content_type}"}
        request, query = (
            HttpRequest(method, target, headers, json.dumps(body).encode()),
            Query(query),
        )
        try:
            found = find_target(api, split_path(path))
            if method != "GET":
                form = ReplyFormat.negotiate(request, query, found.served, api.clock)
                reply = write(api, request, found, query, form)
            elif found.subresource == "scale":
                reply = HttpResponse.of(scale_of(api, found).get())
            elif found.name:
                reply = HttpResponse.of(api.get(found.resource, found.namespace, found.name))
            else:
                reply = HttpResponse.of(api.list(found.resource, found.namespace))
        except ApiError as error:
            reply = HttpResponse.failure(error)
        return reply.code, json.loads(reply.body)


class OneObject:
    """The life of one object on one server, in a namespace of its own."""

    def __init__(self, server, api_version, plural, kind, definition=None):
        self._server, self._stored = server, {}
        # A listed difference: a server may rewrite one of these though no change shows.
        self._may_be_rewritten = bool(definition) or kind == "PersistentVolumeClaim"
        self.is_comparable = True
        self._type_meta = {"apiVersion": api_version, "kind": kind}
        self._namespace = f"generated-{secrets.token_hex(6)}"
        root = "apis" if "/" in api_version else "api"
        self._collection = f"/{root}/{api_version}/namespaces/{self._namespace}/{plural}"
        server.send("POST", "/api/v1/namespaces", body={"metadata": {"name": self._namespace}})
        self.definition_answer = definition and self._define(definition)

    def _define(self, definition):
        code, reply = self._server.send("POST", CRDS, body=definition)
        if code == 422:
            return _refusal(code, reply)
        # The server holds a create for two seconds if its CRD is under five seconds old.
        for _ in range(1000):
            if self._server.send("GET", self._collection)[0] == 200:
                return None
            time.sleep(0.01)
        raise TimeoutError(f"{self._collection} is not served")

    def answer(self, request):
        """What the request is told, and what is stored after it."""
        part, before = request.get("subresource"), self._stored
        data = [request["body"].get(field) for field in ("data", "binaryData")]
        # Listed differences, which are not sent: the status of a Service that is not there, and an
        # empty map for an immutable object.
        is_missing_service = not before and self._type_meta["kind"] == "Service"
        if (part and is_missing_service) or (before.get("immutable") and any(map(_is_empty, data))):
            return {"code": 0}
        code, reply = self._server.send(
            *as_http(request, self._collection, self._type_meta, self._get)
        )
        self._stored = stored = self._get(f"{self._collection}/{NAME}")
        if part == "scale":
            # A listed difference: a Scale's owners are written back, and named, in odd ways.
            self.is_comparable = code >= 300
            stored = stored and edited(stored, managedFields=None)
            reply = json.loads(json.dumps(reply).replace("using autoscaling/v1", "using apps/v1"))
        self._may_be_rewritten |= any(None in each.values() for each in data if each)
        answer = (
            {"code": code, "reply": _comparable(reply)} if code < 300 else _refusal(code, reply)
        )
        if self._has_changed(before) or not self.is_comparable:
            answer["stored"] = "as the reply" if stored == reply else _comparable(stored)
        return answer

    def _has_changed(self, before):
        """A new resourceVersion counts, unless a second has passed in managedFields."""
        if _comparable(before) != _comparable(self._stored):
            return True
        old, new = (each.get("metadata", {}) for each in (before, self._stored))
        is_same_second = old.get("managedFields") == new.get("managedFields")
        return is_same_second and old != new and not self._may_be_rewritten

    def _get(self, path):
        code, reply = self._server.send("GET", path)
        return reply if code == 200 else {}

    def close(self):
        """Free its addresses and ports."""
        path = f"{self._collection}/{NAME}"
        self._server.send("PATCH", path, "merge-patch+json", {"metadata": {"finalizers": None}})
        self._server.send("DELETE", path, body={"propagationPolicy": "Background"})


def _is_empty(data):
    return data is not None and all(value is None for value in data.values())


def _refusal(code, status):
    """Only a conflict's words are compared: Go's decoders and validators word the rest."""
    causes = status.get("details", {}).get("causes", ())
    answer = {"code": code, "reason": status.get("reason", "")}
    answer["causes"] = sorted({f"{each.get('field')}: {each.get('reason')}" for each in causes})
    if code == 409 and causes:
        answer["conflicts"] = sorted(f"{each['message']}: {each['field']}" for each in causes)
    return answer


def _comparable(value, key=None):
    if key in _CHOSEN and value:
        return "chosen"
    if isinstance(value, dict):
        return {name: _comparable(child, name) for name, child in value.items()}
    if key == "managedFields":  # Their order depends on the second in which each was written.
        return {
            "{manager} {operation} ".format(**each) + each.get("subresource", ""): _comparable(each)
            for each in value
        }
    if isinstance(value, list):
        return [_comparable(item) for item in value]
    return _UID.sub("UID", value) if isinstance(value, str) else value
