---
# Sends the API server's calls into the cluster, such as those to webhooks, through lab/supervisor/egress.py.
apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
  - name: cluster
    connection:
      proxyProtocol: HTTPConnect
      transport:
        uds:
          udsName: egress.sock
