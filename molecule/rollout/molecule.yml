---
# A bare cluster gets Kueue, the queues and admission.
scenario:
  name: rollout
