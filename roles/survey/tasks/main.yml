---
- name: Check the variables
  ansible.builtin.import_role:
    name: gatehouse.kueue.common
  vars:
    __kueue_entry_points: [survey/main]

- name: Read the cluster and write the draft
  gatehouse.kueue.survey:
    deployment: "{{ __kueue.deployment }}"
    path: "{{ __kueue.survey_path }}"
    host_name: "{{ inventory_hostname if ansible_play_hosts_all | length > 1 else omit }}"
    overwrite: "{{ __kueue.survey_overwrite }}"
    node_autoscaler: "{{ __kueue.node_autoscaler }}"
  register: __kueue_survey

- name: Publish the result
  ansible.builtin.set_stats:
    data:
      gatehouse_survey: "{{ {inventory_hostname: __kueue_survey.survey} }}"

- name: Report # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ dict(ansible_play_batch | zip(__kueue_surveys)) | gatehouse.kueue._report('survey') }}"
  vars:
    __kueue_surveys: "{{ ansible_play_batch | map('extract', hostvars, ['__kueue_survey', 'survey']) }}"
  run_once: true
