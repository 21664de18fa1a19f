---
# A fleet to copy. Each host is one deployment of a job platform; its variables are in host_vars/ and group_vars/.
all:
  hosts:
    production: # Owns the production cluster.
    reporting: # Runs on a cluster that has no Kueue.
  children:
    staging_cluster:
      hosts:
        staging: # Owns the staging cluster, and is the canary.
        dev-a: # Two developers' stacks share staging's queues.
        dev-b:
