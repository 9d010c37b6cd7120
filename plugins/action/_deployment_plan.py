# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._core.errors import PolicyError
from ..plugin_utils._archive import build
from ..plugin_utils._deploy.plan import plan_deployment, plan_rollout
from ..plugin_utils._deploy.wanted import Wanted

_OPTIONS = {
    "place": {"type": "dict", "required": True},
    "wanted": {"type": "dict", "required": True},
    "rollout_to": {"type": "dict"},
}


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        _result, given = self.validate_argument_spec(_OPTIONS)
        try:
            wanted = Wanted.read(given["wanted"])
            options = {**given["place"], **_survey_options(wanted, given["rollout_to"])}
            found = self._execute_module("gridwarden.sge._deployment_info", options, task_vars=task_vars)
            if "deployment" in found:
                host = found["deployment"]
                found["plan"] = (
                    plan_rollout(host, wanted) if given["rollout_to"] else plan_deployment(host, wanted, build())
                )
        except PolicyError as error:
            return {"failed": True, "msg": str(error)}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        return dict(found)


def _survey_options(wanted: Wanted, rollout_to: dict[str, Any] | None) -> dict[str, Any]:
    rehearse = {"config": wanted.config, "enrollment": wanted.enrollment()}
    if not rollout_to:
        return {"rehearse": rehearse, "user": wanted.user}
    return {
        "rehearse": rehearse,
        "user": rollout_to["deployed"]["user"],
        "preview": wanted.preview_over(rollout_to["config"]),
    }
