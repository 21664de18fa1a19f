"""One real node: a kubelet and containerd, in namespaces of their own."""
