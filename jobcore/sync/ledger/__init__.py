"""Keeping a Job's ledger whole. No other code knows that a ledger can be lost, old or full.

The ledger is an annotation, so a deployment tool may strip it or apply an old copy, and the Job
may have no room for all of it. Three things cover for that, before any rule reads it:

- memory.py: a running controller remembers the whole ledger. It merges that with what the Job
  has, and stores the ledger again. Nothing is lost.
- repair.py: a controller that has restarted rebuilds the ledger from the pods that still exist.
  It forgets the current retry delay, and whatever only a deleted pod could have shown.
- overflow.py: while the ledger does not fit, the pods that a repair would need are kept.

The status counters are safe throughout, since only the status subresource can change them.
model/ledger.py has the stored format.
"""
