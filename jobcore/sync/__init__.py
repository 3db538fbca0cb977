"""The Job rules, as one pure function. Start at job.py.

job.py calls the stages: ownership, counting, judging, scaling and status. The stages call the
rules, which are in rules/. All of them work on one Draft.
"""
