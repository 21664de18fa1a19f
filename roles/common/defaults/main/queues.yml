---
# Described in roles/queues/meta/argument_specs.yml.
kueue_queues: {}
kueue_shapes: {}
