---
# Described in roles/status/meta/argument_specs.yml.
kueue_status_until: ""
kueue_status_timeout: 3600
kueue_status_queues: []
kueue_status_top: 5
kueue_status_changes: 5
kueue_status_forecast: true
kueue_status_publish: false
kueue_status_publish_limit: 200
kueue_status_cache_url: ""
kueue_status_json: ""
kueue_status_html: ""
kueue_doctor_fail_on: any
