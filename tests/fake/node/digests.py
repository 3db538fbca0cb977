"""A pod's status as one line, without times, names or addresses."""

SHORT = {"PodReadyToStartContainers": "Sandbox", "ContainersReady": None}


def digest(pod):
    status, metadata = pod["status"], pod["metadata"]
    words = [status["phase"], status.get("reason")]
    if "deletionTimestamp" in metadata:
        words.append(f"grace={metadata['deletionGracePeriodSeconds']}")
    for condition in sorted(status.get("conditions", ()), key=lambda c: c["type"]):
        name = SHORT.get(condition["type"], condition["type"])
        if name and (name, condition["status"]) != ("PodScheduled", "True"):
            mark = "+" if condition["status"] == "True" else "-"
            words.append("/".join(filter(None, (mark + name, condition.get("reason")))))
    for container in status.get("initContainerStatuses", []) + status.get("containerStatuses", []):
        ((state, detail),) = container["state"].items()
        facts = [f"{container['name']}#{container['restartCount']}", state, detail.get("reason")]
        facts += [
            str(detail.get("exitCode", "")),
            *(k for k in ("started", "ready") if container[k]),
        ]
        words.append(f"[{' '.join(filter(None, facts))}]")
    return " ".join(filter(None, words))
