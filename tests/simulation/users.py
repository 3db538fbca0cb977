"""What the people who own the Jobs do: submit them, meddle, and in the end put things right."""

from contextlib import suppress
from functools import partial
from random import Random

from jobcore import PODS, ApiError
from jobcore.model.names import pod_name
from tests.simulation.objects import BAD_ANNOTATION, FINALIZER, has_finished, owner_uid
from tests.simulation.scenario import MANAGER, pod_template
from tests.simulation.vandals import Vandal

NAMESPACE = "default"
_ANNOTATION_BYTES = 256 * 1024


class Users:
    def __init__(self, cluster, resource, scenario):
        self._cluster, self._api = cluster, cluster.api
        self._resource, self._scenario = resource, scenario
        self._random = Random(scenario.seed)
        self._planned = []
        self._vandals = []

    def submit(self):
        if self._scenario.node_skew:
            self._cluster.skew_clock(self._scenario.node_skew, "fake-node")
        for plan in self._scenario.jobs:
            self._cluster.script(*plan.fates, job=plan.name, container="main")
            self._cluster.script(*plan.init_fates, job=plan.name, container="init")
            annotations = plan.settings.annotations(self._scenario.defaults)
            if (0, "spoil_annotations") in plan.meddling:
                annotations[BAD_ANNOTATION] = "Stop"
            if plan.ledger_room is not None:
                annotations = padded(annotations, plan.ledger_room)
            if plan.vandal:
                self._vandals.append(Vandal(self._cluster, self._resource, plan.name, plan.vandal))
            self._create(plan.name, {**plan.spec, "managedBy": MANAGER}, annotations)
            for time, act in plan.meddling:
                meddle = partial(self._meddle, plan.name, act)
                self._planned.append(self._cluster.clock.call_later(time, meddle))
        if self._scenario.neighbour and not self._scenario.custom:
            self._add_neighbour()

    def repair(self):
        for timer in self._planned:
            timer.cancel()
        for vandal in self._vandals:
            vandal.stop()
        for plan in self._scenario.jobs:
            sound = {
                "metadata": {"annotations": {BAD_ANNOTATION: None}},
                "spec": {"suspend": False},
            }
            with suppress(ApiError):
                self._api.patch(self._resource, NAMESPACE, plan.name, sound)

    def collect_pods_of_dead_nodes(self):
        """Delete the dead nodes, whose pods the pod garbage collector then fails. True if any."""
        nodes = self._cluster.kubelet.nodes
        pods = [pod for pod in self._api.objects(PODS) if not has_finished(pod)]
        pods = [pod for pod in pods if "nodeName" in pod["spec"]]
        pods = [pod for pod in pods if not nodes.named(pod["spec"]["nodeName"]).alive]
        for pod in pods:
            self._cluster.timeline.note(f"user: the node of {pod['metadata']['name']} is deleted")
            self._api.overwrite(PODS, {**pod, "status": {**pod["status"], "phase": "Failed"}})
            with suppress(ApiError):
                self._api.delete(
                    PODS, NAMESPACE, pod["metadata"]["name"], {"gracePeriodSeconds": 0}
                )
        return bool(pods)

    def delete_everything(self):
        self._api.delete_collection(self._resource, NAMESPACE, {"propagationPolicy": "Background"})
        self._api.delete_collection(PODS, NAMESPACE)

    def _create(self, name, spec, annotations):
        types = {"apiVersion": self._resource.api_version, "kind": self._resource.kind}
        job = {**types, "metadata": {"name": name, "annotations": annotations}, "spec": spec}
        return self._api.create(self._resource, NAMESPACE, job, field_validation="Strict")

    def _add_neighbour(self):
        job = self._create("neighbour", {"template": pod_template(), "managedBy": "a.test/b"}, {})
        owner = {key: job[key] for key in ("apiVersion", "kind")}
        owner |= {"name": "neighbour", "uid": job["metadata"]["uid"], "controller": True}
        self._add_pod(
            name=pod_name("neighbour", owner["uid"], None, 0),
            annotations={"jobcore.dev/ordinal": "0"},
            ownerReferences=[owner],
            finalizers=[FINALIZER],
        )

    def _add_pod(self, **metadata):
        self._api.create(PODS, NAMESPACE, {"metadata": metadata, **pod_template()})

    def _meddle(self, name, act):
        if job := self._api.peek(self._resource, NAMESPACE, name):
            self._cluster.timeline.note(f"user: {act} on {name}")
            with suppress(ApiError):
                getattr(self, f"_{act}")(job, (self._resource, NAMESPACE, name))

    def _spoil_annotations(self, job, address):
        self._api.patch(*address, {"metadata": {"annotations": {BAD_ANNOTATION: "Stop"}}})

    def _strip_finalizers(self, job, address):
        for pod in self._api.objects(PODS):
            if owner_uid(pod) == job["metadata"]["uid"]:
                name = pod["metadata"]["name"]
                self._api.patch(PODS, NAMESPACE, name, {"metadata": {"finalizers": None}})

    def _cancel(self, job, address):
        self._api.patch(*address, {"metadata": {"annotations": {"jobcore.dev/cancel": "enough"}}})

    def _suspend(self, job, address):
        self._api.patch(*address, {"spec": {"suspend": True}})

    def _resume(self, job, address):
        self._api.patch(*address, {"spec": {"suspend": False}})

    def _delete_job(self, job, address):
        policy = self._random.choice(("Foreground", "Background", "Orphan"))
        self._api.delete(*address, {"propagationPolicy": policy})

    def _add_stray_pod(self, job, address):
        generated = {"batch.kubernetes.io/controller-uid": job["metadata"]["uid"]}
        labels = job["spec"].get("selector", {}).get("matchLabels", generated)
        index = {"batch.kubernetes.io/job-completion-index": str(self._random.randrange(3))}
        self._add_pod(generateName="stray-", labels=labels, annotations=index)

    def _squat_on_name(self, job, address):
        indexed = job["spec"].get("completionMode") == "Indexed"
        index = self._random.randrange(3) if indexed else None
        ordinal = self._random.randrange(2 if indexed else 4)
        self._add_pod(name=pod_name(address[2], job["metadata"]["uid"], index, ordinal))

    def _delete_neighbour(self, job, address):
        self._api.delete(*address[:2], "neighbour", {"propagationPolicy": "Background"})


def padded(annotations, room):
    """With only so many bytes left for further annotations."""
    key = "example.com/padding"
    used = len(key) + sum(len(name) + len(text) for name, text in annotations.items())
    return {**annotations, key: "x" * (_ANNOTATION_BYTES - used - room)}
