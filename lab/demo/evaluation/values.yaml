---
corednsImage: lab.invalid/coredns:1
services:
  default:
    image: lab.invalid/shell:1
    resources:
      requests: {cpu: 100m, memory: 64Mi}
      limits: {cpu: 100m, memory: 64Mi}
