---
# What all hosts share is kept on localhost, where the headers of later plays can read it.
__kueue_shared: "{{ hostvars['localhost']['__kueue_run'] }}"
# Each host's own copy of the plan, which is quicker to reach.
__kueue_run_plan: "{{ __kueue_planned.ansible_facts.__kueue_run.plan }}"
__kueue_step: "{{ __kueue_planned.ansible_facts.__kueue_run.plan.steps[inventory_hostname] }}"
# No rescue runs for a host that turns unreachable, such as behind a bastion. It only drops out of the play.
__kueue_going: "{{ not __kueue_shared.halted and ansible_play_hosts == ansible_play_hosts_all }}"
