"""What a seed stands for: the Jobs, their pods' fates, what their users do, and the faults."""

from random import Random

from attrs import Factory, evolve, frozen

from jobcore_fake import (
    FOREVER,
    Evicted,
    ImageError,
    NodeDies,
    OutOfMemory,
    Rejected,
    Run,
    StartError,
    Unschedulable,
)
from jobcore_fake.faults import Faults
from jobcore_fake.faults.values import DISTURBANCES, REQUEST_FAULTS
from tests.simulation.objects import PREFERRED
from tests.simulation.settings import Settings
from tests.simulation.vandals import FLOODS, LEDGER_ATTACKS

MANAGER = "jobcore.dev/controller"
_CAUSE_FORGETTING = "crash_before", "crash_after", "lost_reply", "late_write", "outage"
_REASONS = (
    *("OOMKilled", "OutOf*", "Evicted", "Evict*", "Error", "StartError"),
    *("PreemptionByScheduler", "DeletionByTaintManager", "PendingTimeout", "Lost"),
)
MEDDLING = (
    "spoil_annotations",
    "add_stray_pod",
    "squat_on_name",
    "delete_job",
    "suspend",
    "resume",
    "cancel",
    "strip_finalizers",
)


@frozen
class JobPlan:
    name: str
    spec: dict
    settings: Settings = Factory(Settings)
    fates: tuple = (0,)
    init_fates: tuple = (0,)
    meddling: tuple = ()  # Pairs of a time and a name from MEDDLING.
    vandal: str | None = None  # One of FLOODS and LEDGER_ATTACKS.
    ledger_room: int | None = None  # The bytes that its other annotations leave, if few.


@frozen
class Scenario:
    seed: int
    jobs: tuple
    faults: Faults = Factory(Faults)
    once: tuple = ()  # Pairs of a fault and the number of writes before it.
    storm: float = 60
    custom: bool = False  # BatchJobs, not Jobs.
    replicas: int = 1
    elect: bool = False
    neighbour: bool = False  # Another instance's Job and pod, which must be left alone.
    defaults: Settings = Factory(Settings)
    busy: bool = False  # Its Jobs count as wide ones, whose status writes wait for each other.
    nodes: int = 1
    node_skew: float = 0  # How far the first node's clock is ahead of the server's.
    controller_skews: tuple = (0,)  # The same for each controller that starts, in turn.
    caps: dict = Factory(dict)  # Smaller values for the constants in jobcore.model.ledger.

    @property
    def slack(self):
        """A controller learns the server's time from a header that has whole seconds."""
        return 2 if any(self.controller_skews) else 0

    @property
    def is_steady(self):
        """Whether one controller lives throughout, and learns what became of each write."""
        troubled = self.once or any(getattr(self.faults, each) for each in _CAUSE_FORGETTING)
        return self.replicas == 1 and not troubled


def pod_template(restart="Never", *, init=False, sidecar=False):
    spec = {"restartPolicy": restart, "containers": [{"name": "main", "image": "work"}]}
    inits = [{"name": "sidecar", "image": "proxy", "restartPolicy": "Always"}] * sidecar
    inits += [{"name": "init", "image": "setup"}] * init
    return {"spec": spec | ({"initContainers": inits} if inits else {})}


class _Picker(Random):
    def chance(self, probability):
        return self.random() < probability

    def among(self, *options):
        return self.choice(options)


def from_seed(seed):
    pick = _Picker(f"scenario {seed}")
    storm = pick.among(20, 60, 60, 200)
    default = Settings(on_failure="Stop", backoff_base=3) if pick.chance(0.1) else Settings()
    names = ["alpha", "beta"][: 1 + pick.chance(0.1)]
    replicas = 1 + pick.chance(0.3)
    faults, custom = _faults(pick), pick.chance(0.2)
    jobs = tuple(_job(pick, name, default, storm, faults) for name in names)
    if not custom and pick.chance(0.06):
        jobs = tuple(evolve(job, ledger_room=pick.among(0, 60, 110, 200)) for job in jobs)
    return Scenario(
        seed=seed,
        jobs=jobs,
        faults=faults,
        storm=storm,
        custom=custom,
        replicas=replicas,
        elect=replicas > 1 and pick.chance(0.3),
        neighbour=pick.chance(0.1),
        defaults=default,
        nodes=pick.among(1, 3),
        node_skew=pick.among(-600, 600) * pick.chance(0.08),
        controller_skews=pick.among((-600,), (600,), (600, 0, -40)) if pick.chance(0.08) else (0,),
        busy=pick.chance(0.1),
        caps=_caps(pick) if pick.chance(0.3) else {},
    )


def _caps(pick):
    """Small enough for a Job of five completions to pass."""
    return {"MAX_RANGES": 1, "MAX_INDEXES": pick.among(1, 1, 2), "MAX_UIDS": pick.among(1, 1, 2)}


def _faults(pick):
    """A few faults at high rates reach further than all of them at low ones."""
    share = pick.among(0, 0.1, 0.2, 0.2, 0.4, 0.4, 0.8)
    chances = {}
    for fault in REQUEST_FAULTS:
        if pick.chance(share):
            chances[fault] = pick.among(0.02, 0.05, 0.15, 0.4 if share < 0.3 else 0.05)
    if ("crash_before" in chances or "crash_after" in chances) and pick.chance(0.5):
        chances["old_snapshot"] = 0.7
    for fault in DISTURBANCES:
        if pick.chance(max(share, 0.15)):
            rare = fault in ("recreate_job", "drop_ledger")
            chances[fault] = pick.among(0.01, 0.04) if rare else pick.among(0.02, 0.05, 0.2)
    return Faults(**chances, longest=pick.among(3, 20, 60, 120))


def _job(pick, name, default, storm, faults):
    spec = _spec(pick, name)
    settings = _settings(pick, default)
    if recovers := pick.chance(0.4):
        settings = evolve(settings, **_recovery(pick, spec, faults))
    meddling = [
        (round(storm * pick.random() ** 3, 1), act) for act in MEDDLING if pick.chance(0.08)
    ]
    if pick.chance(0.04):
        meddling.append((0, "spoil_annotations"))
    failing = pick.among(0, 0.2, 0.4, 0.7, 1)
    # A pod may hang only if something is sure to end it.
    never_restarts = spec["template"]["spec"]["restartPolicy"] == "Never"
    times_out = never_restarts and settings.pending_timeout is not None
    has_deadline = "activeDeadlineSeconds" in spec
    fates = [_fate(pick, failing, has_deadline, times_out) for _ in range(pick.among(4, 8, 12))]
    if recovers:
        fates = [_mishap(pick) if pick.chance(0.4) else fate for fate in fates]
    init_fates = [Run(pick.among(0, 0, 1), pick.among(0, 1, 4)) for _ in range(4)]
    vandal = pick.among(*FLOODS, *LEDGER_ATTACKS, *LEDGER_ATTACKS) if pick.chance(0.12) else None
    return JobPlan(name, spec, settings, (*fates, 0), (*init_fates, 0), tuple(meddling), vandal)


def _recovery(pick, spec, faults):
    """Any mix of the recovery settings. The template gets what they act on."""
    pod = spec["template"]["spec"]
    sizes = {"limits": {"memory": "128Mi"}, "requests": {"memory": "64Mi"}}
    pod["containers"][0]["resources"] = sizes if pick.chance(0.9) else {}
    pod["tolerations"] = [{"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 5}]
    if pick.chance(0.2):
        shunned = {"key": "metadata.name", "operator": "NotIn", "values": ["fake-node-3"]}
        term = {"weight": 1, "preference": {"matchFields": [shunned]}}
        pod["affinity"] = {"nodeAffinity": {PREFERRED: [term]}}
    actions = ["Ignore", "Ignore", "Count", "FailJob"] + ["FailIndex"] * (
        "backoffLimitPerIndex" in spec
    )
    rules = [
        f"{reason}={pick.choice(actions)}" for reason in pick.sample(_REASONS, pick.randint(1, 4))
    ]
    choices = [
        {"terminating_timeout": pick.among(1, 20)},
        {"failure_rules": ", ".join(rules)},
        {"max_ignored_failures": pick.among(0, 1, 3)},
        {"oom_memory_factor": pick.among(1.5, 2), "oom_memory_max": pick.among(100, 300, 1024)},
        {"avoid_failed_nodes": True},
        {pick.among("ttl_after_success", "ttl_after_failure"): pick.among(0, 10, 50)},
    ]
    if spec.get("completionMode") == "Indexed" and spec["completions"]:
        # An edit may leave a Job with one index, and make any other a bad annotation.
        last = 0 if faults.edit_spec else pick.randrange(spec["completions"])
        choices.append({"completed_indexes": pick.among(f"{last}", f"0-{last}") if last else "0"})
    return {key: value for each in choices if pick.chance(0.5) for key, value in each.items()}


def _mishap(pick):
    after = pick.among(0, 1, 5)
    hungry = Run(duration=after, memory=pick.among("150Mi", "400Mi"))
    return pick.among(hungry, hungry, OutOfMemory(after), Rejected("OutOfcpu"), NodeDies(after))


def _spec(pick, name):
    restart = pick.among("Never", "Never", "Never", "OnFailure")
    spec = {
        "template": pod_template(restart, init=pick.chance(0.15), sidecar=pick.chance(0.1)),
        "parallelism": pick.among(1, 1, 2, 3, 4),
    }
    shape = pick.among("count", "count", "queue", "indexed", "indexed", "indexed")
    if shape != "queue":
        spec["completions"] = 0 if pick.chance(0.01) else pick.randint(1, 5)
    if shape == "indexed":
        spec |= _indexed(pick, spec["completions"], restart)
    if "backoffLimitPerIndex" not in spec or pick.chance(0.2):
        spec["backoffLimit"] = pick.among(0, 1, 2, 4, 6)
    if restart == "Never" and pick.chance(0.35):
        spec["podFailurePolicy"] = {"rules": _failure_rules(pick, "backoffLimitPerIndex" in spec)}
    elif pick.chance(0.25):
        spec["podReplacementPolicy"] = "Failed"
    if pick.chance(0.2):
        spec["activeDeadlineSeconds"] = pick.among(3, 10, 40, 150)
    if pick.chance(0.08):
        spec["suspend"] = True
    if pick.chance(0.1):
        spec["ttlSecondsAfterFinished"] = pick.among(0, 30)
    if pick.chance(0.12):
        spec |= {"manualSelector": True, "selector": {"matchLabels": {"team": name}}}
        spec["template"]["metadata"] = {"labels": {"team": name}}
    return spec


def _indexed(pick, completions, restart):
    spec = {"completionMode": "Indexed"}
    if restart == "Never" and pick.chance(0.5):
        spec["backoffLimitPerIndex"] = pick.among(0, 1, 2)
        if pick.chance(0.3):
            spec["maxFailedIndexes"] = pick.randint(0, completions)
    if completions and pick.chance(0.25):
        rule = pick.among(
            {"succeededCount": pick.randint(1, completions)},
            {"succeededIndexes": str(pick.randrange(completions))},
            {"succeededIndexes": ",".join(map(str, range(0, completions, 2))), "succeededCount": 1},
        )
        spec["successPolicy"] = {"rules": [rule]}
    return spec


def _failure_rules(pick, per_index):
    def on_codes(action, operator, *values, **more):
        return {
            "action": action,
            "onExitCodes": {"operator": operator, "values": [*values], **more},
        }

    disrupted = [{"type": "DisruptionTarget", "status": "True"}]
    rules = [
        {"action": "Ignore", "onPodConditions": disrupted},
        on_codes("Ignore", "In", 2, 143),
        on_codes("FailJob", "In", 42, containerName="main"),
        on_codes("Count", "In", 1, 2),
        on_codes("FailIndex" if per_index else "FailJob", "NotIn", 1, 2, 137, 143),
    ]
    return pick.sample(rules, pick.randint(1, 3))


def _settings(pick, settings):
    for name, likelihood, values in (
        ("on_failure", 0.5, ("Delete", "Stop", "Stop", "Finish", "Finish")),
        ("backoff_base", 0.4, (0, 1, 2, 30)),
        ("backoff_max", 0.3, (0, 15, 45)),
        ("keep_failed_pods", 0.2, (0, 1, 2)),
        ("pending_timeout", 0.2, (2, 20)),
    ):
        if pick.chance(likelihood):
            settings = evolve(settings, **{name: pick.choice(values)})
    return settings


def _fate(pick, failing, has_deadline, has_pending_timeout):
    duration = pick.among(0, 0.3, 1, 1, 2, 5, 5, 20, 45)
    if pick.chance(0.08):
        lasts = FOREVER if (has_deadline or has_pending_timeout) and pick.chance(0.5) else 25
        return pick.among(ImageError(lasts=lasts), Unschedulable(lasts=lasts))
    if pick.chance(failing * 0.25):
        by = pick.among("api", "scheduler", "kubelet")
        return pick.among(OutOfMemory(duration), StartError(), Evicted(duration, by=by))
    return Run(
        pick.among(1, 1, 2, 42) if pick.chance(failing) else 0,
        FOREVER if has_deadline and pick.chance(0.15) else duration,
        on_sigterm=pick.among(143, 143, 0, None),
        shutdown=pick.among(0, 1, 8),
    )
