# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs a module with its options as they were typed. meta/runtime.yml names the modules."""

from typing import Any

from ansible.plugins.action.normal import ActionModule as Normal

from ..plugin_utils._typed import as_typed


class ActionModule(Normal):  # type: ignore[misc]
    _task: Any

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Any:
        self._task.args = as_typed(self._task.args)
        return super().run(tmp, task_vars)
