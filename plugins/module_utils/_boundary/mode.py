"""Whether a task writes, and if it does not, what its dry run is for."""

from __future__ import annotations

from enum import StrEnum, auto


class Mode(StrEnum):
    """How a task runs. The role rollout asks for the last two with the private option `_mode`."""

    APPLY = auto()
    # Ansible's check mode: report the changes, and make none.
    CHECK = auto()
    # Refuse whatever the real run would refuse, and report no change, since that run follows.
    REHEARSAL = auto()
    # Return changes, warnings and refusals as data for the playbook plan, and ask for no right to write.
    PLAN = auto()

    @classmethod
    def of(cls, option: str | None, *, check_mode: bool) -> Mode:
        if option:
            return cls(option)
        return cls.CHECK if check_mode else cls.APPLY
