---
- name: Read each host, and write an index that also names those that failed
  block:
    - name: Check the variables
      ansible.builtin.import_role:
        name: gatehouse.kueue.common
      vars:
        __kueue_entry_points: [status/main]

    - name: Watch the jobs
      gatehouse.kueue.admission_info:
        deployment: "{{ __kueue.deployment }}"
        job_ids: "{{ __kueue.job_ids or omit }}"
        until: "{{ __kueue.status_until }}"
        timeout: "{{ __kueue.status_timeout }}"
        node_autoscaler: "{{ __kueue.node_autoscaler }}"
        cache_url: "{{ kueue_status_cache_url or omit }}"
      register: __kueue_watch
      when: __kueue.status_until != ''

    - name: Read the status
      gatehouse.kueue.status_report:
        settings: "{{ __kueue }}"
        cache_url: "{{ kueue_status_cache_url or omit }}"
        file_suffix: >-
          {{ ansible_play_hosts_all | gatehouse.kueue._per_host(hostvars, settings='__kueue')
             | gatehouse.kueue._file_suffix(inventory_hostname) or omit }}
      register: __kueue_status

  always:
    - name: Write the index of several hosts # noqa: run-once[task]
      vars:
        __kueue_pages: "{{ ansible_play_hosts_all | map('extract', hostvars, ['__kueue', 'status_html']) | map('default', '') | select | list }}"
      gatehouse.kueue._status_index:
        results: >-
          {{ ansible_play_hosts_all
             | gatehouse.kueue._per_host(hostvars, variables='__kueue_checked', watch='__kueue_watch', status='__kueue_status') }}
        path: "{{ __kueue_pages | first }}"
      register: __kueue_index
      when: ansible_play_hosts_all | length > 1 and __kueue_pages | length > 0
      run_once: true

- name: Publish the result
  ansible.builtin.set_stats:
    data:
      gatehouse_status: "{{ {inventory_hostname: __kueue_status.report} }}"

- name: Report # noqa: run-once[task]
  ansible.builtin.debug:
    msg: >-
      {{ ansible_play_batch | map('extract', hostvars, ['__kueue_status', 'report'])
         | gatehouse.kueue._report('status', __kueue.status_queues, ansible_play_hosts_all | reject('in', ansible_play_hosts) | list,
                                   __kueue_index.index | default(none)) }}
  run_once: true
