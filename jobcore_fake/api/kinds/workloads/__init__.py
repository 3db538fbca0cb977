"""The kinds that run pods from a template, other than Jobs."""

from jobcore_fake.api.kinds.kind import Kind

WORKLOAD_KINDS: tuple[type[Kind], ...] = ()
