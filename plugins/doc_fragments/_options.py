# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the collection: options that several modules take."""

from __future__ import annotations


class ModuleDocFragment:
    NAMING = r"""
options:
  namespace_prefix:
    description: The start of the names of the deployment's job namespaces.
    type: str
    default: inspect
  label_domain:
    description: The domain of the Job labels.
    type: str
    default: inspect-ai.metr.org
"""

    LEASE = r"""
options:
  lease_seconds:
    description: How long a killed run keeps others from the controller.
    type: int
    default: 60
"""
