"""Putting a control plane's etcd back as it was.

Through the API server, a namespace takes five seconds to delete, and a finalizer or an admission
policy that a test has left could stop the cleaning for good.
"""

import json
import socket
import time
from base64 import b64decode, b64encode
from contextlib import closing
from http.client import HTTPConnection
from itertools import groupby
from pathlib import Path

from jobcore import Json

_EVERYTHING = b"/registry/", b"/registry0"
_THE_SERVERS_OWN = (b"/registry/leases/kube-system/apiserver-", b"/registry/peerserverleases/")
_QUIET_SECONDS = 0.15


class Snapshot:
    """What etcd holds once nothing has been written for a moment."""

    def __init__(self, etcd_socket: Path) -> None:
        self._socket = etcd_socket
        self._entries: dict[bytes, Json] = {}
        while self._entries != (latest := self._read(values=True)):
            self._entries = latest
            time.sleep(_QUIET_SECONDS)

    def restore(self) -> set[bytes]:
        """Returns the keys that were removed or put back."""
        found, touched = self._read(), set()
        for key, entry in self._entries.items():
            if found.get(key, {}).get("mod_revision") != entry["mod_revision"]:
                reply = self._call("put", key=entry["key"], value=entry["value"])
                entry["mod_revision"] = reply["header"]["revision"]
                touched.add(key)
        # Until a controller has seen an owner go, it makes new children.
        while extra := found.keys() - self._entries.keys():
            for is_extra, run in groupby(sorted(found | self._entries), extra.__contains__):
                if is_extra:
                    keys = [*run]
                    self._call("deleterange", **_between(keys[0], keys[-1] + b"\0"))
            touched |= extra
            time.sleep(_QUIET_SECONDS)
            found = self._read()
        return touched

    def _read(self, *, values: bool = False) -> dict[bytes, Json]:
        entries = self._call("range", **_between(*_EVERYTHING), keys_only=not values)["kvs"]
        by_key = {b64decode(entry["key"]): entry for entry in entries}
        for key in [key for key in by_key if key.startswith(_THE_SERVERS_OWN)]:
            by_key[key] = {"mod_revision": None}  # Neither restored, nor removed with a range.
        return by_key

    def _call(self, method: str, **request: object) -> Json:
        with closing(HTTPConnection("etcd")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.settimeout(30)
            connection.sock.connect(str(self._socket))
            connection.request("POST", f"/v3/kv/{method}", json.dumps(request))
            reply = connection.getresponse()
            if reply.status != 200:
                raise RuntimeError(f"etcd refused a {method}: {reply.read().decode()}")
            answer: Json = json.load(reply)
            return answer


def _between(first: bytes, end: bytes) -> Json:
    return {"key": b64encode(first).decode(), "range_end": b64encode(end).decode()}
