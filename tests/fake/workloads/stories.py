"""What is done to each workload. answers/ has what kube-controller-manager 1.34.3 did then."""

from jobcore import CRON_JOBS, JOBS, PODS
from jobcore_fake.api.kinds.workloads import DEPLOYMENTS, REPLICA_SETS, STATEFUL_SETS
from tests.fake.workloads.manifests import (
    claim_template,
    cron_job,
    new_image,
    quota,
    rolling,
    template,
    workload,
)

ON_A_NODE = template(nodeName="somewhere")  # Such a pod is Terminating for a while.


async def replica_set(player):
    await player.create(workload("ReplicaSet", replicas=3, template=ON_A_NODE))
    await player.run(2)
    await player.change(replicas=2)
    await player.run()
    await player.report((await player.pods())[0], "Failed")
    stray = (await player.pods())[-1]["metadata"]["name"]
    await player.patch(PODS, stray, {"metadata": {"labels": {"app": "other"}}})
    await player.patch(PODS, stray, {"metadata": {"labels": {"app": "web"}}})
    await player.change(template={"metadata": {"labels": {"more": "labels"}}})
    await player.delete(REPLICA_SETS, "web", "Orphan")


async def rolling_update(player):
    await player.create(workload("Deployment", replicas=2, revisionHistoryLimit=1))
    await player.run()
    await player.patch(DEPLOYMENTS, "web", {"metadata": {"annotations": {"cause": "a test"}}})
    for image in ("web:2", "web:1", "web:3"):
        await player.change(**new_image(image))
        await player.run()
    await player.change(replicas=0)


async def scaling_in_mid_rollout(player):
    strategy = rolling(maxSurge=3, maxUnavailable=2)
    await player.create(workload("Deployment", replicas=4, strategy=strategy))
    await player.run()
    await player.change(**new_image("web:2"))
    await player.change(replicas=8)
    await player.change(replicas=3)
    await player.change(**new_image("web:3"))


async def recreate_and_pause(player):
    strategy = {"type": "Recreate"}
    await player.create(workload("Deployment", paused=True, strategy=strategy, template=ON_A_NODE))
    await player.change(paused=False)
    await player.run()
    await player.change(paused=True, **new_image("web:2"))
    await player.change(replicas=2)
    await player.change(paused=False)
    await player.run()
    await player.delete(DEPLOYMENTS, "web", "Orphan")
    await player.create(
        workload("Deployment", replicas=2, template=template("web:2", nodeName="somewhere"))
    )


async def refused_pods(player):
    await player.create(quota(1))
    await player.create(workload("Deployment", replicas=2))
    await player.run()
    await player.change(replicas=1)


async def ordered_stateful_set(player):
    spec = {"serviceName": "db", "volumeClaimTemplates": [claim_template()], "template": ON_A_NODE}
    await player.create(workload("StatefulSet", replicas=3, revisionHistoryLimit=0, **spec))
    await player.run()
    await player.change(updateStrategy=rolling(partition=2), **new_image("web:2"))
    await player.run()
    await player.report((await player.pods())[0], "Failed")
    await player.run()
    await player.change(updateStrategy=rolling(partition=0))
    await player.run()
    await player.change(persistentVolumeClaimRetentionPolicy={"whenDeleted": "Delete"})
    await player.change(replicas=1, persistentVolumeClaimRetentionPolicy={"whenScaled": "Delete"})
    await player.run()


async def parallel_stateful_set(player):
    spec = {"podManagementPolicy": "Parallel", "ordinals": {"start": 5}}
    await player.create(workload("StatefulSet", replicas=3, **spec))
    await player.run()
    await player.change(**new_image("web:2"))
    await player.run(1)
    await player.change(**new_image("web:1"))
    await player.run()
    await player.change(
        updateStrategy={"type": "OnDelete", "rollingUpdate": None}, **new_image("web:3")
    )
    await player.delete(PODS, "web-5")
    await player.change(replicas=1)
    await player.run()
    await player.delete(STATEFUL_SETS, "web", "Orphan")
    await player.create(workload("StatefulSet", template=template("web:3"), **spec))


async def refused_stateful_set(player):
    await player.create(quota(0))
    await player.create(workload("StatefulSet"))


async def daemon_set(player):
    await player.node("a")
    await player.node("b", "NoSchedule")
    selective = template(nodeSelector={"story": player.namespace})
    await player.create(workload("DaemonSet", template=selective))
    await player.node("b")
    await player.wait()
    await player.run()
    await player.report((await player.pods())[0], "Failed")
    await player.run()
    # These pods are never bound, so the real controller notices a node only at its next sync.
    await player.node("b", "NoSchedule")
    await player.change(revisionHistoryLimit=9)
    await player.node("b", "NoExecute")
    await player.change(revisionHistoryLimit=8)
    await player.change(**new_image("web:2"))
    await player.change(**new_image("web:3"))
    await player.run()
    await player.change(updateStrategy=rolling(maxSurge=1, maxUnavailable=0), **new_image("web:1"))
    await player.run()
    await player.change(
        updateStrategy={"type": "OnDelete"}, revisionHistoryLimit=1, **new_image("web:4")
    )
    await player.node("a", labelled=False)
    await player.change(revisionHistoryLimit=0)


async def _miss(player, schedule, since="2026-03-01T00:00:00Z", **spec):
    """Make the CronJob believe that it has missed this schedule's runs since then."""
    await player.change(schedule=schedule, suspend=True, **spec)
    missed = {"status": {"lastScheduleTime": since}}
    await player.patch(CRON_JOBS, "web", missed, subresource="status")
    await player.change(suspend=False)


async def _end_a_job(player, phase):
    pods = [pod for pod in await player.pods() if pod["status"]["phase"] == "Pending"]
    await player.report(pods[0], phase)


async def concurrent_jobs(player):
    await player.create(cron_job("@yearly", successfulJobsHistoryLimit=1))
    await _miss(player, "0 0 1 4 *")
    await _miss(player, "0 0 2 4 *")
    await _end_a_job(player, "Succeeded")
    await _miss(player, "0 0 3 4 *", concurrencyPolicy="Forbid")
    await _end_a_job(player, "Succeeded")
    await _miss(player, "0 0 4 4 *", concurrencyPolicy="Replace")
    await _end_a_job(player, "Failed")
    await _miss(player, "0 0 5 4 *", startingDeadlineSeconds=60)
    await player.change(startingDeadlineSeconds=None)
    latest = (await player.backend.list(JOBS, player.namespace))["items"][-1]
    await player.delete(JOBS, latest["metadata"]["name"])


async def schedules(player):
    await player.create(cron_job("@yearly", timeZone="Europe/Berlin", concurrencyPolicy="Replace"))
    await _miss(player, "30 2 29 3 *")  # In 2026 daylight saving skips this time,
    await _miss(player, "30 2 25 10 *", "2026-10-25T00:45:00Z")  # and repeats this one.
    await _miss(player, "0 0 */10 12 mon", "2026-12-27T00:00:00Z")
    await _miss(player, "0 0 * 12 1/2", "2026-12-29T00:00:00Z")
    await _miss(player, "@daily")
    await _miss(player, "* * * 3 *")
    await _miss(player, "0 0 30 2 *")


STORIES = [
    replica_set,
    rolling_update,
    scaling_in_mid_rollout,
    recreate_and_pause,
    refused_pods,
    ordered_stateful_set,
    parallel_stateful_set,
    refused_stateful_set,
    daemon_set,
    concurrent_jobs,
    schedules,
]
