"""The smallest manifest of each workload. Keywords go to its spec."""

LABELS = {"app": "web"}


def template(image="web:1", **spec):
    containers = [{"name": "main", "image": image}]
    return {"metadata": {"labels": LABELS}, "spec": {"containers": containers, **spec}}


def workload(kind, name="web", **spec):
    spec = {"selector": {"matchLabels": LABELS}, "template": template()} | spec
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def cron_job(schedule="0 3 * * *", **spec):
    job = {"spec": {"backoffLimit": 0, "template": template(restartPolicy="Never")}}
    spec = {"schedule": schedule, "jobTemplate": job} | spec
    return {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "web"}, "spec": spec}


def claim_template(name="data"):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return {"metadata": {"name": name}, "spec": spec}


def quota(pods):
    spec = {"hard": {"pods": str(pods)}}
    return {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "few"}, "spec": spec}


def rolling(**amounts):
    return {"type": "RollingUpdate", "rollingUpdate": amounts}


def new_image(image):
    return {"template": {"spec": {"containers": [{"name": "main", "image": image}]}}}
