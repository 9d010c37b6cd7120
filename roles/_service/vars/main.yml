---
__service_host: "{{ _service_found.deployment }}"
__service_plan: "{{ _service_found.plan }}"
# Before 2.19, Ansible turns a templated null into empty text.
__service_place: "{{ _service_place | dict2items | selectattr('value') | items2dict }}"
