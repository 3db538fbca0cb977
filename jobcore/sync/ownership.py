"""Which pods are the Job's, and when our finalizer leaves them."""

from collections.abc import Iterable
from itertools import islice

from jobcore.model.pod import Pod
from jobcore.sync.actions import AdoptPod, DisownPod, ReleasePod
from jobcore.sync.draft import MAX_PER_SYNC, Draft
from jobcore.sync.pods import PodStage
from jobcore.sync.rules import pod_replacement


def adopt(draft: Draft) -> None:
    for pod in draft.pods[PodStage.ADOPTABLE]:
        draft.actions.append(AdoptPod(pod, draft.job))


def disown_unselected(draft: Draft) -> None:
    for pod in draft.pods[PodStage.UNSELECTED]:
        draft.actions.append(DisownPod(pod, draft.job))


def release_recorded(draft: Draft) -> None:
    """Release the pods from which the stored Job has nothing more to learn."""
    stored, pods = draft.job.status, draft.pods
    done = pods[PodStage.RECORDED]
    if stored.outcome:
        done = pods[PodStage.ENDED] + done + pods[PodStage.OUT_OF_RANGE]
    elif stored.condition("SuccessCriteriaMet"):  # It need not wait for a pod's final phase.
        ended = pods[PodStage.ENDED]
        done = done + [pod for pod in ended if not pod_replacement.has_result(draft, pod)]
    if done:
        draft.actions += releases(done)


def release_all(draft: Draft) -> None:
    draft.actions += releases(draft.pods.own + draft.pods[PodStage.UNSELECTED])


def releases(pods: Iterable[Pod]) -> list[ReleasePod]:
    return [*islice((ReleasePod(pod) for pod in pods if pod.tracked), MAX_PER_SYNC)]
