---
# What all hosts share is kept on localhost, where the headers of later plays can read it.
__kueue_shared: "{{ hostvars['localhost']['__kueue_run'] }}"
__kueue_step: "{{ __kueue_shared.plan.steps[inventory_hostname] }}"
__kueue_going: "{{ not __kueue_shared.halted }}"
