# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)


from ..module_utils._core.drain.policy import DrainPolicy
from ..plugin_utils._docs import fragment


class ModuleDocFragment:
    DOCUMENTATION = fragment(DrainPolicy)
