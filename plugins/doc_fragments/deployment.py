# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)


from ..module_utils._core.deploy.enrollment import EnrollmentOptions
from ..module_utils._core.deploy.survey import SurveyOptions
from ..plugin_utils._docs import fragment


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
"""
    ENROLLMENT = fragment(EnrollmentOptions)
    SURVEY = fragment(SurveyOptions)
