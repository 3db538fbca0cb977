"""Four times the pods may cost at most six times the CPU, however many of them fail."""

from statistics import median

from jobcore_bench import Workload, bench

INDEXED = {"completionMode": "Indexed"}


def job(completions: int, parallelism: int, annotations: dict | None = None, **spec: object):
    [plain] = Workload.parse(f"1x{completions}x{parallelism}").jobs
    metadata = plain["metadata"] | {"annotations": annotations or {}}
    return plain | {"metadata": metadata, "spec": plain["spec"] | spec}


def workloads(pods: int) -> list[Workload]:
    """About `pods` pods fail in each. They end one by one, so that each needs its own sync."""
    jobs = {
        "Failed pods left in place": job(pods, 10),
        "Under keep-failed-pods": job(pods, 10, {"jobcore.dev/keep-failed-pods": str(pods)}),
        "Fragmented indexes": job(2 * pods, 10, backoffLimitPerIndex=0, **INDEXED),
        "Failing indexes, all at once": job(pods, pods, **INDEXED),
    }
    return [
        Workload(name, [each], failure_rate=0.5, pod_seconds=(0, 8)) for name, each in jobs.items()
    ]


def cpu_seconds(workload: Workload) -> float:
    figures = bench(workload, runs=1).medians
    return figures["cpu_ms_per_pod"] * figures["pods_per_second"] * figures["seconds"] / 1000


def main(pods: int = 1000, runs: int = 3) -> None:
    print(f"| Job | CPU at {pods:,} failures | At {4 * pods:,} | Ratio |\n|---|---|---|---|")
    for small, large in zip(workloads(pods), workloads(4 * pods), strict=True):
        pairs = [(cpu_seconds(small), cpu_seconds(large)) for _ in range(runs)]
        less, more = map(median, zip(*pairs, strict=True))
        ratio = median(second / first for first, second in pairs)
        print(f"| {small.name} | {less:.1f} s | {more:.1f} s | {ratio:.1f} |", flush=True)


if __name__ == "__main__":
    main()
