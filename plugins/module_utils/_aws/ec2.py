"""Read an account's vCPU quotas, and the subnets of its instances."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

from .client import ask_aws

_MOST_IN_A_FILTER = 200


def read_quotas(region: str, codes: Collection[str]) -> dict[str, int]:
    """The value of each of EC2's quotas with these codes."""

    def read(quotas: Any) -> dict[str, int]:
        return {
            code: int(quotas.get_service_quota(ServiceCode="ec2", QuotaCode=code)["Quota"]["Value"]) for code in codes
        }

    return ask_aws("service-quotas", region, read)


def read_subnets_of(region: str, instance_ids: Collection[str]) -> set[str]:
    """The ids of the subnets in which these instances have an interface. One that the account lacks has none."""

    def read(ec2: Any) -> set[str]:
        subnets = "Reservations[].Instances[].[SubnetId, NetworkInterfaces[].SubnetId][][]"
        return {*filter(None, _found(ec2, "describe_instances", "instance-id", instance_ids, subnets))}

    return ask_aws("ec2", region, read)


def read_free_addresses(region: str, subnet_ids: Collection[str]) -> int:
    def read(ec2: Any) -> int:
        return sum(_found(ec2, "describe_subnets", "subnet-id", subnet_ids, "Subnets[].AvailableIpAddressCount"))

    return ask_aws("ec2", region, read)


def _found(ec2: Any, operation: str, key: str, ids: Collection[str], query: str) -> Iterator[Any]:
    """Search what has these ids. They go into a filter, since a list of ids fails for one that has just gone."""
    ordered = sorted(ids)
    for start in range(0, len(ordered), _MOST_IN_A_FILTER):
        chosen = {"Name": key, "Values": ordered[start : start + _MOST_IN_A_FILTER]}
        yield from ec2.get_paginator(operation).paginate(Filters=[chosen]).search(query)
