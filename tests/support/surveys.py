"""Nodes and Jobs for a survey to see."""

from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.nodes import Node

from . import manifests


def node(name="node", labels=None, taint=None, **amounts):
    taints = [{"key": taint, "effect": "NoSchedule"}] if taint else []
    allocatable = {"cpu": 16, "memory": "64Gi", "pods": 110, "attachable-volumes-aws-ebs": 25} | amounts
    metadata = {"name": name, "labels": labels}
    return Node.from_json({"metadata": metadata, "spec": {"taints": taints}, "status": {"allocatable": allocatable}})


def job(name="train", pods=1, metadata=None, pod=None, resources=None, **requests):
    raw = manifests.job(name, "team")
    raw["metadata"] |= metadata or {}
    raw["spec"]["parallelism"] = pods
    raw["spec"]["template"]["spec"]["containers"][0]["resources"] = resources or {"requests": requests}
    raw["spec"]["template"]["spec"] |= pod or {}
    return raw
