"""sync_job and its parts. Everything here is pure: values in, values out."""
