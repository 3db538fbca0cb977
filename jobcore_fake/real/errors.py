class MissingBinaries(Exception):
    """Kubernetes' programs are not installed. The message says which, and how to get them."""


class NeedsFake(Exception):
    """A test needs what a real control plane lacks, such as a jump in time. pytest skips it."""
