---
argument_specs:
  main:
    short_description: Report what each queue used over a period
    description: It asks only Prometheus, unless it divides by both queue and namespace.
    options:
      kueue_usage_prometheus_url:
        description: Prometheus' address, up to /api/v1. A host without one is left out.
        type: str
        default: ""
      kueue_usage_prometheus_token:
        description: A bearer token.
        type: str
        default: ""
        no_log: true
      kueue_usage_prometheus_username:
        description: The user, for basic authentication.
        type: str
        default: ""
      kueue_usage_prometheus_password:
        description: That user's password.
        type: str
        default: ""
        no_log: true
      kueue_usage_prometheus_ca_cert:
        description: A PEM file with the authorities to trust, in place of the system's.
        type: path
        default: ""
      kueue_usage_prometheus_tenant:
        description: The value of the header X-Scope-OrgID, for a store with several tenants.
        type: str
        default: ""
      kueue_usage_prometheus_aws_region:
        description: The region of Amazon's managed Prometheus, if its address is not one of Amazon's own.
        type: str
        default: ""
      kueue_usage_by:
        description: What to divide the hours and the costs by.
        type: list
        elements: str
        choices: [queue, flavor, namespace]
        default: []
      kueue_prices:
        description: For each flavor and resource, the price of one unit for an hour. The unit of bytes is a GiB.
        type: dict
        default: {}
      kueue_name_prefix:
        description: The start of the names of queues, classes, the flavor and namespace labels.
        type: str
        default: hawk
      kueue_usage_labels:
        description: The labels of one cluster's series, where Prometheus holds several clusters.
        type: dict
        default: {}
      kueue_usage_period:
        description: How far back from the end to look, such as 24h or 30d.
        type: str
        default: 7d
      kueue_usage_start:
        description: A day, or a time with its zone. It replaces kueue_usage_period.
        type: str
        default: ""
      kueue_usage_end:
        description: A day, or a time with its zone. Empty means now.
        type: str
        default: ""
      kueue_usage_csv:
        description: A file to write the figures to.
        type: path
        default: ""
      kueue_usage_timeout:
        description: Seconds to wait for each reply.
        type: int
        default: 120
