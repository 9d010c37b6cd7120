---
argument_specs:
  main:
    short_description: Install a service, or bring it up to date
    description: &private Private to the roles of this collection.
    author: &author The gridwarden.sge maintainers (@gridwarden)
    options:
      _service_place: &place
        description: The options of M(gridwarden.sge._deployment_info) that name the deployment.
        type: dict
        required: true
      _service_wanted: &wanted
        description: Its settings, which M(gridwarden.sge._deployment_plan) checks.
        type: dict
        required: true
  look:
    short_description: Register what is deployed as _service_found
    description: *private
    author: *author
    options:
      _service_place: *place
  remove:
    short_description: After look, remove the service
    description: *private
    author: *author
    options:
      _service_place: *place
      _service_keep_state_dir:
        description: Keep the state folder.
        type: bool
        default: false
  survey:
    short_description: Register what is deployed, and a plan, as _service_found
    description: *private
    author: *author
    options:
      _service_place: *place
      _service_wanted: *wanted
      _service_rollout_to:
        description: What an earlier look found. With it, only the policy of that deployment changes.
        type: dict
  enroll:
    short_description: Give the service its state folder and its rights
    description: *private
    author: *author
    options:
      _service_enrollment:
        description: The options of M(gridwarden.sge._enrollment), from the plan.
        type: dict
        required: true
      _service_take_back:
        description: Also take back the rights that it no longer needs.
        type: bool
        default: false
  reconfigure:
    short_description: After survey, put a config into effect, and register the outcome as _service_after
    description: *private
    author: *author
    options:
      _service_place: *place
      _service_config:
        description: The text of the config file.
        type: str
        required: true
