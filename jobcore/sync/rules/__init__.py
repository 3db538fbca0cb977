"""One file for each rule that a user can name, with a story of that name in tests/sync/stories.

A rule is a few plain functions, which the stages of a sync call by name. They read the Facts, and
return a value or add to the Plan. A rule that needs no counts takes only what is Observed.
"""
