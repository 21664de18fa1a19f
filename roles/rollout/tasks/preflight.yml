---
- name: Check the variables and the fleet
  ansible.builtin.import_tasks: fleet.yml

- name: Rehearse, so that every refusal comes before the first write
  ansible.builtin.import_tasks: rehearse.yml

# Included, because most runs need none of it, and even a task that is skipped costs a process.
- name: Rehearse what switches admission on or tests it
  ansible.builtin.include_tasks: before_switching.yml
  when: __kueue_step.rehearse_toggle or __kueue_step.rehearse_canary or __kueue_step.resumes
