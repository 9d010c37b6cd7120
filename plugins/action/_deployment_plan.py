# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)


from collections.abc import Callable
from functools import partial
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._core.errors import PolicyError
from ..plugin_utils._archive import build
from ..plugin_utils._deploy.plan import archive_path, plan_deployment, plan_node, plan_rollout
from ..plugin_utils._deploy.wanted import NodeOptions, Wanted

_OPTIONS = {
    "place": {"type": "dict", "required": True},
    "wanted": {"type": "dict", "required": True},
    "rollout_to": {"type": "dict"},
}


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        _result, given = self.validate_argument_spec(_OPTIONS)
        try:
            questions, planner = _questions_and_planner(given)
            options = {**given["place"], **questions}
            found = self._execute_module("gridwarden.sge._deployment_info", options, task_vars=task_vars)
            return {**found, "plan": planner(found["deployment"])} if "deployment" in found else dict(found)
        except PolicyError as error:
            return {"failed": True, "msg": str(error)}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)


def _questions_and_planner(given: dict[str, Any]) -> tuple[dict[str, Any], Callable[[Any], dict[str, Any]]]:
    """Checks the settings. Gives what else to ask of the host, and the function that plans from its answer."""
    if given["place"].get("service") == "node":
        return {}, partial(plan_node, options=NodeOptions.read(given["wanted"]), archive=build())
    wanted, earlier = Wanted.read(given["wanted"]), given["rollout_to"]
    if earlier:
        rehearse = {"config": wanted.config, "enrollment": wanted.enrollment(earlier["deployed"], is_rollout=True)}
        questions = {"user": earlier["deployed"]["user"], "preview": wanted.preview_over(earlier["config"])}
        return {**questions, "rehearse": rehearse}, partial(plan_rollout, wanted=wanted)
    archive = build()
    enrollment = wanted.enrollment({"archive": archive_path(archive)}, is_rollout=False)
    questions = {"user": wanted.user, "rehearse": {"config": wanted.config, "enrollment": enrollment}}
    return questions, partial(plan_deployment, wanted=wanted, archive=archive)
