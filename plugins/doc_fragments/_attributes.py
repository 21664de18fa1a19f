# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the collection: what its modules support."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Reports what would change, and writes nothing.
    support: full
  diff_mode:
    description: Shows each changed object before and after.
    support: full
  action_group:
    description: Takes the defaults of C(group/gatehouse.kueue.all).
    support: full
    membership: [gatehouse.kueue.all]
"""

    INFO = r"""
options: {}
attributes:
  check_mode:
    description: Changes nothing, so it runs in check mode as it always does.
    support: full
  diff_mode:
    description: Changes nothing, so there is no difference to show.
    support: N/A
  action_group:
    description: Takes the defaults of C(group/gatehouse.kueue.all).
    support: full
    membership: [gatehouse.kueue.all]
"""
