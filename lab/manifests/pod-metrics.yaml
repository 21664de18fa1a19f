---
# Stands in for metrics-server, at the same paths. lab/supervisor/pod_metrics.py writes the readings.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: pods.metrics.k8s.io
  annotations:
    api-approved.kubernetes.io: unapproved, for the lab only
spec:
  group: metrics.k8s.io
  scope: Namespaced
  names:
    kind: PodMetrics
    plural: pods
  versions:
    - name: v1beta1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
