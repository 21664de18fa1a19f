---
DOCUMENTATION:
  name: kubeconfig_content
  short_description: Get a kubeconfig that was given as content
  version_added: 0.1.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the role controller.
  options:
    _input:
      description: The connection options.
      type: dict
      required: true

EXAMPLES: |
  value: "{{ connection | gatehouse.kueue.kubeconfig_content }}"

RETURN:
  _value:
    description: The kubeconfig as a mapping. It is empty if the options name files, or no kubeconfig.
    type: dict
