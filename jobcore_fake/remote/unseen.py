"""The node's changes to one pod or Node that the watch has yet to show."""

from attrs import define, field

from jobcore import Json

# A patch merges a condition field by field, and would keep the last reason.
_NO_CAUSE = {"reason": None, "message": None}


@define
class Unseen:
    """Like a kubelet, it sends only its own conditions, and only the latest status."""

    uid: str | None
    labels: Json = field(factory=dict)
    spec: Json = field(factory=dict)
    status: Json = field(factory=dict)
    conditions: dict[str, Json] = field(factory=dict)
    is_queued: bool = False
    is_bound: bool = False
    reply: Json | None = None
    """Set once every change has been sent."""

    def add(self, old: Json, new: Json) -> bool:
        """Take on the changes between two versions, and say whether there are any."""
        labels = _changed(old["metadata"].get("labels"), new["metadata"].get("labels"))
        spec, status = (_changed(old.get(part), new.get(part)) for part in ("spec", "status"))
        before = (old.get("status") or {}).get("conditions") or ()
        conditions = {c["type"]: c for c in status.pop("conditions", ()) or () if c not in before}
        self.labels |= labels
        self.spec |= spec
        self.status |= status
        self.conditions |= conditions
        return bool(labels or spec or status or conditions)

    def applied_to(self, obj: Json) -> Json:
        status = _merged(obj.get("status"), self.status)
        if self.conditions:
            stored = {each["type"]: each for each in status.get("conditions") or ()}
            status["conditions"] = [*(stored | self.conditions).values()]
        obj = obj | {"status": status}
        if self.spec:
            obj["spec"] = _merged(obj.get("spec"), self.spec)
        if self.labels:
            labels = _merged(obj["metadata"].get("labels"), self.labels)
            obj["metadata"] = obj["metadata"] | {"labels": labels}
        return obj

    def status_patch(self) -> Json:
        """A strategic merge patch, which an object with another UID refuses."""
        conditions = [_NO_CAUSE | each for each in self.conditions.values()]
        status = self.status | ({"conditions": conditions} if conditions else {})
        return {"metadata": {"uid": self.uid} if self.uid else {}, "status": status}


def _changed(old: Json | None, new: Json | None) -> Json:
    if old is new:
        return {}
    old, new = old or {}, new or {}
    return {key: new.get(key) for key in old | new if old.get(key) != new.get(key)}


def _merged(old: Json | None, changes: Json) -> Json:
    return {key: value for key, value in ((old or {}) | changes).items() if value is not None}
