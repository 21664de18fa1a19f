"""Complete the account's limits with what AWS says of the cluster's nodes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from ..._aws.client import AwsError
from ..._aws.ec2 import read_free_addresses, read_quotas, read_subnets_of
from ..._inventory.queues.budgets import AccountLimits
from ..._kueue.pods.nodes import Supply
from .rules.ec2_quotas import instance_id, quota_codes


def with_aws_limits(typed: AccountLimits, region: str | None, supply: Supply | None) -> tuple[AccountLimits, list[str]]:
    """Ask for each limit that was not typed. Returns the limits, and a sentence for each that AWS did not give."""
    if not region:
        return typed, []

    @cache
    def subnets() -> set[str]:
        instances = {*filter(None, map(instance_id, supply.nodes if supply else ()))}
        if not instances:
            raise AwsError("No node is an EC2 instance." if supply else "The cluster's nodes were not read.")
        if found := read_subnets_of(region, instances):
            return found
        raise AwsError("None of the nodes is an instance there. Check the region, and whose credentials these are.")

    def vcpus() -> int:
        subnets()  # Another account's quotas would pass for the cluster's.
        if supply and (codes := quota_codes(supply)):
            return sum(read_quotas(region, codes).values())
        raise AwsError("No node has an instance type with a known quota.")

    readers: dict[str, Callable[[], int]] = {
        "vcpus": vcpus,
        "subnet_addresses": lambda: read_free_addresses(region, subnets()),
    }
    figures, unchecked = {}, []
    for name in (name for name in readers if getattr(typed, name) is None):
        try:
            figures[name] = readers[name]()
        except AwsError as error:
            unchecked.append(f"The account's {name} limit was not read from AWS in {region}: {error}")
    return replace(typed, **figures), unchecked
