---
- name: Check the variables
  gatehouse.kueue.settings:
    entry_points: "{{ ['common/connection'] + __kueue_entry_points }}"
    strict: "{{ __kueue_strict | default(false) }}"
  register: __kueue_checked

- name: Keep the checked variables
  ansible.builtin.set_fact:
    __kueue: "{{ __kueue_checked.settings }}"
    __kueue_connection:
      kubeconfig: "{{ __kueue_checked.settings.kubeconfig or kueue_kubeconfig or omit }}"
      context: "{{ __kueue_checked.settings.context or omit }}"
      cluster_id: "{{ __kueue_checked.settings.cluster_id or omit }}"
      request_timeout: "{{ __kueue_checked.settings.request_timeout }}"
  no_log: true # The kubeconfig may be a mapping that holds credentials.
