---
# What all hosts share is kept on localhost, where the headers of later plays can read it.
__kueue_shared: "{{ hostvars['localhost']['__kueue_run'] }}"
# An Agenda, and this host's Part of it: see plugins/module_utils/_features/rollout/agenda.py.
# They are read from each host's own copy, which is quicker to reach.
__kueue_agenda: "{{ __kueue_decided.ansible_facts.__kueue_run.agenda }}"
__kueue_part: "{{ __kueue_decided.ansible_facts.__kueue_run.agenda.parts[inventory_hostname] }}"
__kueue_is_fleet: "{{ __kueue_agenda.cluster_waves.serial | default([]) | length > 1 }}"
# No rescue runs for a host that turns unreachable, such as behind a bastion. It only drops out of the play.
__kueue_going: "{{ not __kueue_shared.halted and ansible_play_hosts == ansible_play_hosts_all }}"
