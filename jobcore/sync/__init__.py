"""The Job rules, as one pure function. Start at job.py.

job.py calls the stages: ownership, counting, judging, scaling and status. The stages call the
rules, which are in rules/. A rule reads frozen Facts, and returns a value or adds to the Plan.
Only ledger/ knows that a Job's ledger can be lost, old or full.
"""
