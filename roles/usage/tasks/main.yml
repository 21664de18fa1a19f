---
- name: Check the variables
  ansible.builtin.import_role:
    name: gatehouse.kueue.common
  vars:
    __kueue_entry_points: [usage/main]

- name: Report on each host that has a Prometheus
  vars:
    __kueue_sources: "{{ ansible_play_batch | map('extract', hostvars, ['__kueue', 'usage_prometheus_url']) | select | list }}"
  block:
    - name: Require a Prometheus # noqa: run-once[task]
      ansible.builtin.fail:
        msg: kueue_usage_prometheus_url is set on no host. Give the address of the Prometheus that scrapes Kueue.
      when: __kueue_sources | length == 0
      run_once: true

    - name: Read the usage
      gatehouse.kueue.usage_info:
        prometheus_url: "{{ __kueue.usage_prometheus_url }}"
        # The checked variables show in verbose output, so they do not hold these two.
        prometheus_token: "{{ kueue_usage_prometheus_token or omit }}"
        prometheus_password: "{{ kueue_usage_prometheus_password or omit }}"
        prometheus_username: "{{ __kueue.usage_prometheus_username }}"
        prometheus_ca_cert: "{{ __kueue.usage_prometheus_ca_cert or omit }}"
        prometheus_tenant: "{{ __kueue.usage_prometheus_tenant }}"
        prometheus_aws_region: "{{ __kueue.usage_prometheus_aws_region }}"
        by: "{{ __kueue.usage_by }}"
        prices: "{{ __kueue.prices }}"
        name_prefix: "{{ __kueue.name_prefix }}"
        labels: "{{ __kueue.usage_labels }}"
        period: "{{ __kueue.usage_period }}"
        start: "{{ __kueue.usage_start }}"
        end: "{{ __kueue.usage_end }}"
        csv: "{{ __kueue.usage_csv or omit }}"
        csv_suffix: >-
          {{ ansible_play_hosts_all | gatehouse.kueue._per_host(hostvars, settings='__kueue') | gatehouse.kueue._file_suffix(inventory_hostname)
             if __kueue_sources | length > 1 else omit }}
        timeout: "{{ __kueue.usage_timeout }}"
      register: __kueue_usage
      when: __kueue.usage_prometheus_url != ''

- name: Publish the result
  ansible.builtin.set_stats:
    data:
      gatehouse_usage: "{{ {inventory_hostname: __kueue_usage.report} }}"
  when: __kueue_usage is not skipped

- name: Report # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ ansible_play_batch | gatehouse.kueue._per_host(hostvars, usage='__kueue_usage') | gatehouse.kueue._report('usage') }}"
  run_once: true
