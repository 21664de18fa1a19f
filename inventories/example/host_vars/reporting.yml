---
# The submission guard needs no Kueue.
kueue_context: reporting
kueue_submission_guard_enabled: true
kueue_max_outstanding_jobs_per_user: 20
