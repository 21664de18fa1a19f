---
- name: Refuse to act on a whole inventory by accident
  ansible.builtin.fail:
    msg: >-
      The inventory has several deployments, and {{ __kueue_each_would }}.
      Name the one that you mean, as in --limit {{ ansible_play_hosts_all | first }}.
  when: ansible_play_hosts_all | length > 1 and ansible_limit is undefined and kueue_hosts == 'all'
