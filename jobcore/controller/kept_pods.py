"""Each Job's released failed pods in order, so that keep-failed-pods need not read them all."""

from bisect import bisect_left, insort

from jobcore.model.pod import Pod
from jobcore.sync.rules.keep_failed_pods import is_candidate, order_of_failure


class KeptPods:
    def __init__(self) -> None:
        self._by_owner: dict[str, list[Pod]] = {}

    def replace(self, old: Pod | None, new: Pod | None) -> None:
        if old and old.owner and is_candidate(old) and not old.tracked:
            pods = self._by_owner[old.owner.uid]
            del pods[bisect_left(pods, order_of_failure(old), key=order_of_failure)]
            if not pods:
                del self._by_owner[old.owner.uid]
        if new and new.owner and is_candidate(new) and not new.tracked:
            insort(self._by_owner.setdefault(new.owner.uid, []), new, key=order_of_failure)

    def past_limit(self, job_uid: str, keep: int, unsettled: list[Pod]) -> tuple[list[Pod], int]:
        """The oldest, among which is any that must go, and the number of the others."""
        pods = self._by_owner.get(job_uid, [])
        excess = len(pods) + sum(map(is_candidate, unsettled)) - keep
        oldest = pods[: excess + 1] if excess > 0 else []
        return oldest, len(pods) - len(oldest)
