"""The Kubernetes HTTP API of a fake cluster: on a loopback socket, or mounted in respx."""

from jobcore_fake.server.serving import Mount, Server, mount_respx, serve

__all__ = ["Mount", "Server", "mount_respx", "serve"]
