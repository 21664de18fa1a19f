---
# Described in roles/replay/meta/argument_specs.yml.
kueue_replay_trace: ""
kueue_replay_scenarios: []
kueue_replay_leave_out: []
kueue_replay_target_wait: ""
kueue_replay_save: ""
kueue_replay_json: ""
kueue_replay_html: ""
