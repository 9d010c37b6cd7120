# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)


from ..module_utils._core.views.anonymous import AnonymizeOptions
from ..module_utils._core.views.evidence import ReportOptions
from ..plugin_utils._docs import fragment


class ModuleDocFragment:
    DOCUMENTATION = fragment(ReportOptions)
    ANONYMIZE = fragment(AnonymizeOptions)
