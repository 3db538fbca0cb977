from jobcore_fake.api.kinds.workloads.cron_jobs import check_cron_job

__all__ = ["check_cron_job"]
