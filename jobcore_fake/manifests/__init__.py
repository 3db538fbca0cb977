"""Reading manifests as people save them, and finding the Jobs in them."""

from jobcore_fake.manifests.contents import Manifest, ManifestObject, read_manifest
from jobcore_fake.manifests.documents import MAX_BYTES, read_documents
from jobcore_fake.manifests.errors import ManifestError

__all__ = [
    "MAX_BYTES",
    "Manifest",
    "ManifestError",
    "ManifestObject",
    "read_documents",
    "read_manifest",
]
