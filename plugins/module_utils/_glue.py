"""All that the modules share: argument specs from declared options, and errors without tracebacks."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ._core.errors import GridwardenError
from ._core.gridengine.cell import CellOptions
from ._core.options import argument_spec, pick
from ._core.passes.site import Actor, Site
from ._core.store.folder import StateOptions

Result = dict[str, Any]


def run_module(work: Callable[[AnsibleModule], Result], *declared: Any, **own: dict[str, Any]) -> None:
    """`work` may return `warnings`, and `errors`, which fail the task without hiding what was changed."""
    spec = {name: entry for cls in (CellOptions, *declared) for name, entry in argument_spec(cls).items()}
    module = AnsibleModule({**spec, **own}, supports_check_mode=True)
    try:
        result = work(module)
    except (GridwardenError, OSError) as error:
        result = {"changed": False, "errors": [str(error)]}
    for warning in result.pop("warnings", ()):
        module.warn(warning)
    if not module._diff:
        result.pop("diff", None)
    errors = result.pop("errors", ())
    if errors:
        module.fail_json(msg=" ".join(errors[:20]), **result)
    module.exit_json(**result)


def site_of(module: AnsibleModule) -> Site:
    return Site(pick(CellOptions, module.params), module.params.get("state_dir"))


def actor_of(module: AnsibleModule) -> Actor:
    return Actor.PREVIEW if module.check_mode else Actor.PERSON


def result_of(outcome: Any) -> Result:
    return {**outcome.as_dict(), "diff": outcome.diffs(), "warnings": outcome.warnings, "errors": outcome.errors}


def run_policy_module(declared: Any, run: Callable[..., Any], preview_file: Callable[..., Any]) -> None:
    """A module that enforces or releases the `declared` policy, or previews that on a saved file."""

    def make_pass(module: AnsibleModule) -> Result:
        policy = pick(declared, module.params) if module.params["state"] == "enforced" else None
        if not module.params["src"]:
            outcome = run(site_of(module), policy, actor_of(module))
        elif module.check_mode:
            outcome = preview_file(Path(module.params["src"]), policy, module.params["state_dir"])
        else:
            raise GridwardenError(
                "src is for previews: a saved file cannot be acted on. Use check mode, or leave src out."
            )
        return result_of(outcome)

    run_module(
        make_pass,
        StateOptions,
        declared,
        state={"type": "str", "choices": ["enforced", "released"], "default": "enforced"},
        src={"type": "path"},
    )
