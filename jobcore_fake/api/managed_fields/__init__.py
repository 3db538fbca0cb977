"""metadata.managedFields: which manager owns which field, and server-side apply on top of that.

layout.py says how a kind's values merge. paths.py names fields, and walks.py finds, compares,
merges and removes them. entries.py is the stored form, and ownership.py has the rules.
"""

from jobcore_fake.api.managed_fields.ownership import FieldManager, apply, record_update, settled

__all__ = ["FieldManager", "apply", "record_update", "settled"]
