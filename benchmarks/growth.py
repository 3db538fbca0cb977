"""Four times the pods may cost at most six times the CPU, however many of them fail."""

from jobcore_bench import Workload, bench

from .cases import job

PODS = 1000
INDEXED = {"completionMode": "Indexed"}


def workloads(pods: int) -> list[Workload]:
    """About `pods` pods fail in each. They end one by one, so that each needs its own sync."""
    keep = {"jobcore.dev/keep-failed-pods": str(pods)}
    jobs = {
        "failed pods left in place": job(completions=pods, parallelism=10),
        "failed pods under keep-failed-pods": job("job", keep, completions=pods, parallelism=10),
        "fragmented indexes": job(
            completions=2 * pods, parallelism=10, backoffLimitPerIndex=0, **INDEXED
        ),
        "failing indexes, all at once": job(completions=pods, parallelism=pods, **INDEXED),
    }
    return [
        Workload(name, [each], failure_rate=0.5, pod_seconds=(0, 8)) for name, each in jobs.items()
    ]


def growth(pods: int = PODS):
    for small, large in zip(workloads(pods), workloads(4 * pods), strict=True):
        (cpu, fake), (more_cpu, more_fake) = _cpu_seconds(small), _cpu_seconds(large)
        figures = {
            f"CPU s at {pods:,} failures": cpu,
            f"at {4 * pods:,}": more_cpu,
            "ratio": more_cpu / cpu,
            "the fake's ratio": more_fake / fake,
        }
        yield small.name, figures


def _cpu_seconds(workload: Workload) -> tuple[float, float]:
    figures = bench(workload, runs=1).medians
    pods = figures["pods_per_second"] * figures["seconds"]
    return figures["cpu_ms_per_pod"] * pods / 1000, figures["fake_cpu_ms_per_pod"] * pods / 1000
