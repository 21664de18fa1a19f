---
- name: Check the variables
  ansible.builtin.import_role:
    name: gatehouse.kueue.common
  vars:
    __kueue_entry_points: [incident/timekeeper]

- name: Refuse a run without an owner
  ansible.builtin.fail:
    msg: >-
      kueue_cluster_owner is false for {{ ansible_play_hosts | join(', ') }}, and only its owner keeps a
      cluster's time. Name the owner in --limit.
  when: ansible_play_hosts | map('extract', hostvars, ['__kueue', 'cluster_owner']) is not any

- name: Make a pass, and report either way
  when: __kueue.cluster_owner
  block:
    - name: Do what is due
      gatehouse.kueue.timekeeper:
        deployment: "{{ __kueue.deployment }}"
        prometheus_url: "{{ __kueue.usage_prometheus_url }}"
        # The checked variables show in verbose output, so they do not hold these two.
        prometheus_token: "{{ kueue_usage_prometheus_token or omit }}"
        prometheus_password: "{{ kueue_usage_prometheus_password or omit }}"
        prometheus_username: "{{ __kueue.usage_prometheus_username }}"
        prometheus_ca_cert: "{{ __kueue.usage_prometheus_ca_cert or omit }}"
        prometheus_tenant: "{{ __kueue.usage_prometheus_tenant }}"
        prometheus_aws_region: "{{ __kueue.usage_prometheus_aws_region }}"
        prometheus_labels: "{{ __kueue.usage_labels }}"
        status_publish: "{{ __kueue.status_publish }}"
        status_publish_limit: "{{ __kueue.status_publish_limit }}"
      register: __kueue_outcome
  always:
    - name: Report
      ansible.builtin.import_tasks: report.yml
      vars:
        __kueue_playbook: timekeeper
