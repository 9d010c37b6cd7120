---
# In check mode apt does not update its lists, and on a fresh host it then fails.
- name: Name what would be installed
  ansible.builtin.debug:
    msg: Would install {{ __service_plan.packages.missing | join(', ') }}. Without lxml, this check leaves preflight out.
  changed_when: true
  when: ansible_check_mode

- name: Install the packages
  when: not ansible_check_mode
  block:
    - name: Find the distribution
      ansible.builtin.setup:
        gather_subset: ["!all", "!min", distribution, pkg_mgr]

    - name: Stop on a distribution whose packages are not known
      ansible.builtin.fail:
        msg: Install these for {{ __service_plan.python }}, then run again - {{ __service_plan.packages.required | join(', ') }}.
      when: ansible_facts.os_family not in ['Debian', 'RedHat'] and __service_plan.packages.required is truthy

    - name: Install Debian's packages
      ansible.builtin.apt:
        name: "{{ __service_plan.packages.debian }}"
        install_recommends: false
        update_cache: true
      register: __service_apt
      # Two cells on one host are deployed at the same time, and apt has one lock.
      until: __service_apt is succeeded
      retries: 3
      when: ansible_facts.os_family == 'Debian'

    - name: Install Red Hat's packages
      ansible.builtin.dnf:
        name: "{{ __service_plan.packages.red_hat }}"
      when: ansible_facts.os_family == 'RedHat'

    - name: Install rich where a repository such as EPEL has it, for the command's tables
      ansible.builtin.dnf:
        name: "{{ __service_plan.packages.red_hat_rich }}"
      register: __service_rich
      failed_when: __service_rich is failed and 'No package' not in __service_rich.failures | default([]) | join
      when: ansible_facts.os_family == 'RedHat'

    - name: Survey again, now that preflight can run
      ansible.builtin.include_tasks: survey.yml
