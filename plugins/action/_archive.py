# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)


import tempfile
from typing import Any

from ansible.plugins.action.copy import ActionModule as Copy

from ..plugin_utils._archive import build
from ..plugin_utils._deploy.plan import archive_path


class ActionModule(Copy):  # type: ignore[misc]
    _task: Any

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        content = build()
        path = archive_path(content)
        with tempfile.NamedTemporaryFile() as file:
            file.write(content)
            file.flush()
            self._task = self._task.copy()
            self._task.args = {"src": file.name, "dest": path, "mode": "0755"}
            self._task.diff = False
            return {**super().run(tmp, task_vars), "path": path}
