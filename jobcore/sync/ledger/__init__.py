"""Keeping a Job's ledger whole. The stages of a sync call this package, and no rule does.

The ledger is an annotation, so a deployment tool may strip it or apply an old copy, and the Job
may have no room for all of it. Three things cover for that:

- memory.py: a running controller remembers the whole ledger. A sync begins by merging that with
  what the Job has, and stores the ledger again. Nothing is lost.
- repair.py: a controller that has restarted rebuilds the ledger from the pods that still exist.
  counting.py calls it before it counts, and again for each failure of an index. The Job-wide retry
  delay is forgotten, with whatever only a deleted pod could have shown.
- overflow.py: while the ledger does not fit, the pods that a repair would need are kept.

The status counters are safe throughout, since only the status subresource can change them.
model/ledger.py has the stored format.
"""
