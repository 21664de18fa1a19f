"""The question that budget_info is asked."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeVar

from ...._base.documents import require_plain
from ...._base.errors import InvalidInput, collecting, raise_faults
from ...._base.objects import JSON
from ...._inventory.declaration import Declaration
from ...._inventory.queues.budgets import AccountLimits, parse_account_limits
from ...._inventory.shapes import Shape, parse_shapes
from .proposal import ProposalTerms, parse_proposal_terms

Parsed = TypeVar("Parsed")


@dataclass(frozen=True)
class BudgetRequest:
    """The options of budget_info, parsed and checked."""

    declared: Declaration
    """The queues to review. A declaration without any asks for the live ones."""
    shapes: dict[str, list[Shape]]
    account_limits: AccountLimits
    aws_region: str | None
    proposal: ProposalTerms | None
    node_autoscaler: bool | None
    variable_prefix: str

    @classmethod
    def parse(cls, options: JSON) -> Self:
        """Parse the module's options. Raises InvalidInput with the faults of all of them together."""
        prefix, check_cluster = options["variable_prefix"], options["check_cluster"]
        require_plain(options["shapes"], f"{prefix}shapes")
        faults: list[str] = []

        def parsed(parse: Callable[[object, str], Parsed], option: str) -> Parsed | None:
            try:
                return None if options[option] is None else parse(options[option], prefix + option)
            except InvalidInput as error:
                faults.extend(error.faults)
                return None

        declared = Declaration.parse({})
        with collecting(faults):
            declared = Declaration.parse(options, prefix)
        is_missing = not (faults or declared.all_queues)
        request = cls(
            declared=declared,
            shapes=parsed(parse_shapes, "shapes") or {},
            account_limits=parsed(parse_account_limits, "account_limits") or AccountLimits(),
            aws_region=options["aws_region"],
            proposal=parsed(parse_proposal_terms, "propose"),
            node_autoscaler=options["node_autoscaler"],
            variable_prefix=prefix,
        )
        if not check_cluster and options["propose"] is not None:
            faults.append(f"{prefix}propose: it reads the Pods that run now. Set check_cluster: true as well.")
        elif not check_cluster and is_missing:
            faults.append(
                f"{prefix}queues: missing. Give the budgets, or set check_cluster: true to use the live ones."
            )
        raise_faults(faults)
        return request
