"""The code that runs inside a runner, between inspect-k8s-sandbox and Helm."""
