"""Short ways to write the objects that the node's and the cluster's tests submit."""


def container(name="main", **fields):
    return {"name": name, "image": "app:1", **fields}


def sidecar(name="proxy", **fields):
    return container(name, restartPolicy="Always", **fields)


def shell(script, name="main", **fields):
    return container(name, command=["sh", "-c", script], **fields)


def pod_spec(*containers, **fields):
    return {"restartPolicy": "Never", "containers": [*containers] or [container()], **fields}


def pod(*containers, name="pod", **fields):
    metadata = {"name": name, "labels": {"team": "data"}}
    spec = pod_spec(*containers, **fields)
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def job(name="job", template=None, **spec):
    spec = {"template": {"spec": template or pod_spec()}, **spec}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}


def indexed(count, **spec):
    return job(completionMode="Indexed", completions=count, parallelism=count, **spec)


def exits(cluster):
    """Each container exit so far, as (seconds, container, code)."""
    return [
        (entry.time, entry.details["container"], entry.details["exitCode"])
        for entry in cluster.timeline
        if entry.kind == "container-exited"
    ]


def status(cluster):
    """The status of the only pod."""
    (only,) = cluster.pods()
    return only["status"]


def state(cluster):
    """The state of the only pod's first container."""
    return status(cluster)["containerStatuses"][0]["state"]
