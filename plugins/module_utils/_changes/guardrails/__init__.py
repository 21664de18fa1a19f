"""ValidatingAdmissionPolicies, with which the cluster itself keeps teams to their own queues and classes."""
