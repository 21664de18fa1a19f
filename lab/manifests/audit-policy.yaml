---
# One event for every write, so that a test can tell exactly what a run changed.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: None
    users: [system:apiserver]
  - level: None
    userGroups: [system:serviceaccounts]
    verbs: [update]
    resources:
      - group: coordination.k8s.io
        resources: [leases]
  - level: None
    resources:
      - group: metrics.k8s.io
  # The reads of these service accounts count too.
  - level: Metadata
    userGroups: [system:serviceaccounts:audited]
  - level: Metadata
    verbs: [create, update, patch, delete, deletecollection]
