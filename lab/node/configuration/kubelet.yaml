---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
featureGates:
  KubeletInUserNamespace: true
  InPlacePodVerticalScaling: false # Without cgroups, the kubelet crashes on it.
# Only the cluster itself can reach the node.
authentication:
  anonymous: {enabled: true}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}
# The node may create no cgroup, so no limit is enforced.
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
makeIPTablesUtilChains: false
resolvConf: ""
clusterDNS: [127.0.0.1] # There is none. This only spares each Pod a warning.
volumePluginDir: /var/lib/kubelet/volume-plugins
# No image could be pulled again.
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
localStorageCapacityIsolation: false
