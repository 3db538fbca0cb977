"""A Stage with what can go wrong around a controller: restarts, refusals and a damaged ledger."""

import json

from jobcore import JOBS, PODS, CreatePod, RecordEvent, Reply, WriteMemory, WriteStatus
from tests.support.stage import Stage

LEDGER = "jobcore.dev/ledger"
IGNORE_7 = {"rules": [{"action": "Ignore", "onExitCodes": {"operator": "In", "values": [7]}}]}
GROWS = {"oom-memory-factor": "2", "oom-memory-max": "1Gi"}


def with_memory(**resources):
    sizes = {kind: {"memory": size} for kind, size in resources.items()}
    return {"containers": [{"name": "main", "image": "busybox", "resources": sizes}]}


def only(kind, actions):
    return [action for action in actions if isinstance(action, kind)]


def events(actions):
    return [(each.type, each.reason, each.message) for each in only(RecordEvent, actions)]


def status_write(actions):
    (write,) = only(WriteStatus, actions)
    return write


class Started(Stage):
    """A Job that has its first pods. `refuse` gives the reply to a create, or None to let it by."""

    def __init__(self, manifest, *, room=None, refuse=lambda create: None):
        super().__init__(manifest)
        self.refuse = refuse
        if room is not None:
            self.leave_room(room)
        self.first_actions = self.settle()

    def send(self, action):
        if isinstance(action, CreatePod) and (refusal := self.refuse(action)):
            return Reply(action, *refusal)
        return super().send(action)

    def name_of(self, turn):
        return self.created[turn]["metadata"]["name"]

    def turns(self, kind, actions):
        """The pods that the actions of this kind are about."""
        uids = [pod["metadata"]["uid"] for pod in self.created]
        return [uids.index(action.pod.uid) for action in only(kind, actions)]

    def end(self, turn, code, **details):
        self.report(turn, code, **details)
        return self.settle()

    def after(self, seconds):
        self.wait(seconds)
        return self.settle()

    def restart(self):
        self.writes = WriteMemory()

    @property
    def waiting(self):
        condition = self.status.condition("jobcore.dev/Waiting")
        return condition and (condition.reason, condition.message)

    @property
    def ledger_text(self):
        return self.stored["metadata"].get("annotations", {}).get(LEDGER)

    @property
    def ledger(self):
        stored = json.loads(self.ledger_text or "{}")
        return {key: value for key, value in stored.items() if key not in ("v", "uid")}

    def store_ledger(self, **fields):
        self.annotate("ledger", json.dumps({"v": 1, "uid": self.job.uid, **fields}))

    def strip_ledger(self):
        self.annotate("ledger", None)

    def leave_room(self, room):
        ours = self.stored["metadata"].get("annotations", {}).items()
        taken = len(LEDGER) + sum(len(k) + len(v) for k, v in ours if k != LEDGER) + len("pad")
        padding = {"metadata": {"annotations": {"pad": "x" * (255 * 1024 - taken - room)}}}
        self.api.patch(JOBS, "default", self.name, padding)

    def patch_pod(self, turn, **metadata):
        self.api.patch(PODS, "default", self.name_of(turn), {"metadata": metadata})

    def add_pod(self, name="stray", *, annotations=None, **spec):
        """An ownerless pod that the Job's selector matches."""
        template = self.stored["spec"]["template"]
        meta = {"name": name, "labels": template["metadata"]["labels"], "annotations": annotations}
        self.api.create(PODS, "default", {"metadata": meta, "spec": template["spec"] | spec})

    def add_stray(self, index):
        key = "batch.kubernetes.io/job-completion-index"
        self.add_pod(f"stray-{len(self.created)}", annotations={key: str(index)})
