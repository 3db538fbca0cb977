"""The Kubernetes HTTP API of a fake cluster: on a loopback socket, or mounted in respx."""

from jobcore_fake.api.request_log import LoggedRequest, RequestLog
from jobcore_fake.server.chaos import HttpChaos
from jobcore_fake.server.serving import Mount, Server, mount_respx, serve

__all__ = ["HttpChaos", "LoggedRequest", "Mount", "RequestLog", "Server", "mount_respx", "serve"]
