---
# kubernetes.core.helm applies the chart. The second task runs Helm itself, through the collection's relay, in two cases:
# - The first is skipped. It takes only kubeconfig files, and options such as a proxy or a token lead to this cluster.
# - The first fails. Helm gives up at its first failed request, while the relay repeats each one.
- name: Apply Kueue's chart
  kubernetes.core.helm:
    context: "{{ __kueue.context or omit }}"
    binary_path: "{{ __kueue_release.helm.binary_path | quote }}"
    chart_ref: "{{ __kueue_release.helm.chart_ref }}"
    chart_version: "{{ __kueue_release.helm.chart_version }}"
    release_name: "{{ __kueue_release.helm.release_name }}"
    release_namespace: "{{ __kueue.controller_namespace }}"
    values_files: ["{{ __kueue_release.helm.values_file }}"]
    server_side: "{{ __kueue_release.helm.server_side or omit }}"
    force_conflicts: "{{ __kueue_release.helm.server_side == 'true' }}"
    create_namespace: true
  environment: "{{ __kueue_release.helm.environment or {} }}"
  register: __kueue_helm
  no_log: true # Its result and its diff hold the chart's values.
  diff: false
  when: __kueue_release.helm.environment is mapping
  failed_when: false # The next task tries again. If that fails too, it goes back, and fails with Helm's error.

- name: Wait for the controller, or go back to the last working release
  gatehouse.kueue.controller_release:
    step: conclude
    work_before: "{{ __kueue_release.work_before or omit }}"
    lease_holder: "{{ __kueue_release.lease_holder }}"
    chart_folder: "{{ __kueue_release.helm.folder }}"
    helm_error: >-
      {{ omit if __kueue_helm is skipped or 'status' in __kueue_helm
         else __kueue_helm.stderr | default(__kueue_helm.msg, true) }}
