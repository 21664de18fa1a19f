---
# What all hosts share is kept on localhost, where the headers of later plays can read it.
__kueue_shared: "{{ hostvars['localhost']['__kueue_run'] }}"
__kueue_step: "{{ __kueue_shared.plan.steps[inventory_hostname] }}"
# No rescue runs for a host that turns unreachable, such as behind a bastion. It only drops out of the play.
__kueue_going: "{{ not __kueue_shared.halted and ansible_play_hosts | length == ansible_play_hosts_all | length }}"
