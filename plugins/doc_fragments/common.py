# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)


from ..module_utils._core.cluster.selection import Selection
from ..module_utils._core.gridengine.cell import CellOptions
from ..module_utils._core.passes.schedlog import SchedlogOptions
from ..module_utils._core.preempt.policy import PreemptPolicy
from ..module_utils._core.store.folder import StateOptions
from ..plugin_utils._docs import fragment


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
requirements:
  - Python 3.9 or later
  - lxml
attributes:
  check_mode:
    description: Previews exactly what a real run would do, and writes nothing.
    support: full
  diff_mode:
    description: Shows a before and an after under C(--diff).
  action_group:
    description: Takes defaults from C(group/gridwarden.sge.sge) in C(module_defaults).
    support: full
    membership:
      - gridwarden.sge.sge
"""
    CELL = fragment(CellOptions)
    STATE = fragment(StateOptions)
    SELECTION = fragment(Selection)
    PREEMPT = fragment(PreemptPolicy)
    SCHEDLOG = fragment(SchedlogOptions)
