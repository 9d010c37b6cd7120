---
__service_host: "{{ _service_found.deployment }}"
__service_plan: "{{ _service_found.plan }}"
# A null would replace the option's default.
__service_place: "{{ _service_place | dict2items | selectattr('value') | items2dict }}"
