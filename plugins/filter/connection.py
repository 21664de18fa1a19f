# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the collection's roles: what another collection's module needs to reach the same cluster."""

from __future__ import annotations

from collections.abc import Callable

from ..module_utils._base.objects import JSON
from ..module_utils._kube.kubeconfig import content_of, is_content


def kubeconfig_content(connection: JSON) -> object:
    source = connection.get("kubeconfig")
    return content_of(source) if is_content(source) else {}


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"kubeconfig_content": kubeconfig_content}
