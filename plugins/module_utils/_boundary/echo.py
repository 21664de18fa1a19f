"""Keep secrets out of the arguments that a shipped module logs, and echoes in its result."""

from __future__ import annotations

from typing import Self

from ansible.module_utils.common.validation import check_type_dict

from .._base.objects import JSON
from .._kube.kubeconfig import is_content, login_in
from .secrets import MASK

# Options of which only parts are secret, so that no_log would mask too much.
HOLD_SECRETS = {"host", "kubeconfig", "job_resources", "proxy", "settings"}


class SecretHoldingType(str):
    """The type of an option in HOLD_SECRETS, which sets the real value aside and leaves Ansible one that it may show.

    AnsibleModule calls a type that is callable. To tools that compare a spec with its documentation, this is the name.
    """

    _option: str
    _given: JSON

    def of(self, option: str, given: JSON) -> Self:
        """Name the option, and the mapping that gets its real value."""
        self._option, self._given = option, given
        return self

    def __call__(self, value: object) -> object:
        self._given[self._option] = check_type_dict(value) if self == "dict" else value
        return _shown(self._option, value)


def _shown(option: str, value: object) -> object:
    if option == "host":
        login = login_in(str(value))
        return str(value).replace(login, f"{MASK}@", 1) if login else value
    if option == "kubeconfig" and not is_content(value):
        return value
    return MASK
