# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)


from ..module_utils._core.dispatch.policy import DispatchPolicy
from ..plugin_utils._docs import fragment


class ModuleDocFragment:
    DOCUMENTATION = fragment(DispatchPolicy)
