---
- name: Find the distribution
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", distribution, pkg_mgr]

- name: Stop on a distribution whose packages are not known
  ansible.builtin.fail:
    msg: Install these for {{ __gridwarden_host.python.executable }}, then run again - {{ __gridwarden_missing | join(', ') }}.
  when: ansible_facts.os_family not in ['Debian', 'RedHat'] and __gridwarden_missing | length > 0

# In check mode apt does not update its lists, and on a fresh host it then fails.
- name: Name what would be installed
  ansible.builtin.debug:
    msg: >-
      Would install {{ __gridwarden_missing | union(__gridwarden_host.missing | intersect(['rich'])) | sort | join(', ') }}.
      {{ 'Preflight needs lxml, and so is left out of this check.' if 'lxml' in __gridwarden_missing else '' }}
  changed_when: true
  when: ansible_check_mode

- name: Install Debian's packages
  ansible.builtin.apt:
    name: "{{ ['python3-lxml', 'python3-yaml', 'python3-rich'] + __gridwarden_wanted.programs }}"
    install_recommends: false
    update_cache: true
  register: __gridwarden_apt
  # Two cells on one host are deployed at the same time, and apt has one lock.
  until: __gridwarden_apt is succeeded
  retries: 3
  when: ansible_facts.os_family == 'Debian' and not ansible_check_mode

- name: Install Red Hat's packages
  when: ansible_facts.os_family == 'RedHat' and not ansible_check_mode
  vars:
    __gridwarden_prefix: >-
      {{ 'python3' if __gridwarden_host.python.is_default
         else 'python' ~ __gridwarden_host.python.version | regex_replace('^3\.9$', '39') }}
  block:
    - name: Install what the service needs
      ansible.builtin.dnf:
        name: "{{ [__gridwarden_prefix ~ '-lxml', __gridwarden_prefix ~ '-pyyaml'] + __gridwarden_wanted.programs }}"

    - name: Install rich where a repository such as EPEL has it, for the command's tables
      ansible.builtin.dnf:
        name: "{{ __gridwarden_prefix }}-rich"
      register: __gridwarden_rich
      failed_when: __gridwarden_rich is failed and 'No package' not in __gridwarden_rich.failures | default([]) | join
