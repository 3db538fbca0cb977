"""Virtual time.

`driver` alone moves the clock, for a test's waits and for the waits of HTTP `clients`. It pauses
for those clients' `reactions`, and gives up at the `limits`, or on finding a `hot_loop`.
"""
