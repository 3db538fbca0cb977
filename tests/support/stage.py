"""sync_job driven by hand against the fake API server, with no event loop and no kubelet."""

from jobcore import (
    JOBS,
    PODS,
    ApiError,
    Clock,
    Job,
    JobState,
    Pod,
    RecordEvent,
    Reply,
    WakeAfter,
    Write,
    WriteMemory,
    learn,
    sync_job,
    to_request,
)
from jobcore_fake.api import ApiServer
from tests.support.jobs import conditions, remove, report

START = 1_767_225_600


class HandClock(Clock):
    elapsed = 0

    def now(self):
        return START + self.elapsed

    def monotonic(self):
        return self.elapsed

    def call_later(self, delay, callback, *, background=False):
        raise AssertionError("nothing on a Stage sets a timer")


class Stage:
    """Pods are addressed by their order of creation."""

    def __init__(self, manifest):
        self.clock = HandClock()
        self.api = ApiServer(self.clock)
        self.writes = WriteMemory()
        self.created = []
        self.refusal = None
        self.minor = 34
        self.api.subscribe(PODS, lambda kind, _, old, new: old or self.created.append(new))
        self.name = self.api.create(JOBS, "default", manifest)["metadata"]["name"]

    @property
    def stored(self):
        return self.api.get(JOBS, "default", self.name)

    @property
    def job(self):
        """None once it has been deleted."""
        return Job.from_json(self.stored) if self.api.peek(JOBS, "default", self.name) else None

    @property
    def status(self):
        return self.job.status

    @property
    def conditions(self):
        return conditions(self.stored)

    @property
    def pods(self):
        return [Pod.from_json(pod) for pod in self.api.objects(PODS)]

    def state(self):
        return JobState(self.job, self.pods, self.clock.now(), self.writes, 0, self.minor)

    def send(self, action):
        """Only a lost race may be refused."""
        request = to_request(action)
        if self.refusal and request.verb == "patch":
            return Reply(action, *self.refusal)
        target = () if request.verb == "create" else (request.name,)
        options = {"patch_type": "strategic"} if request.verb == "patch" else {}
        verb = getattr(self.api, request.verb)
        try:
            body = verb(request.resource, request.namespace, *target, request.body, **options)
        except ApiError as error:
            if error.code not in (404, 409) and "metadata.uid" not in error.message:
                raise
            return Reply(action, error.code, {"reason": error.reason, "message": error.message})
        return Reply(action, 200, body)

    def apply(self, action):
        """Whether the server took it."""
        return isinstance(action, Write) and self.send(action).ok

    def sync(self):
        state = self.state()
        actions = sync_job(state)
        replies = [self.send(action) for action in actions if isinstance(action, Write)]
        self.writes = learn(state, replies, self.clock.now())
        return actions

    def settle(self):
        """Sync until nothing more is written. Returns every action."""
        done = []
        for _ in range(100):
            actions = self.sync()
            done += actions
            if all(isinstance(action, RecordEvent | WakeAfter) for action in actions):
                return done
        raise AssertionError(f"the Job does not settle: {actions}")

    def wake(self):
        """The seconds after which the settled Job wants its next sync, if it does."""
        self.settle()
        return next((a.seconds for a in sync_job(self.state()) if isinstance(a, WakeAfter)), None)

    def refuse_patches(self, code):
        """Until it is called with None."""
        self.refusal = code and (code, {"message": "pods here are frozen"})

    def wait(self, seconds):
        self.clock.elapsed += seconds

    def report(self, turn, code=None, **details):
        report(self.api, self.created[turn], code, **details)

    def delete(self, turn):
        self.api.delete(PODS, "default", self.created[turn]["metadata"]["name"])

    def remove(self, turn):
        remove(self.api, self.created[turn])

    def add_builtin_pods(self, count):
        template = self.stored["spec"]["template"]
        meta = {"generateName": "job-", "finalizers": ["batch.kubernetes.io/job-tracking"]}
        meta |= {"ownerReferences": [self.job.owner_reference], **template["metadata"]}
        for _ in range(count):
            self.api.create(PODS, "default", {"metadata": meta, "spec": template["spec"]})

    def edit(self, **spec):
        self.api.patch(JOBS, "default", self.name, {"spec": spec})

    def force(self, **spec):
        """An edit that no server checks, as that of a custom resource."""
        self.api.overwrite(JOBS, self.stored | {"spec": self.stored["spec"] | spec})

    def annotate(self, key, value):
        patch = {"metadata": {"annotations": {f"jobcore.dev/{key}": value}}}
        self.api.patch(JOBS, "default", self.name, patch)

    def present(self):
        """The turns of the pods that exist and are not being deleted."""
        uids = {pod.uid for pod in self.pods if not pod.deleting}
        return [turn for turn, pod in enumerate(self.created) if pod["metadata"]["uid"] in uids]
