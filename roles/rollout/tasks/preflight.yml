---
- name: Check the variables and the fleet
  ansible.builtin.import_tasks: fleet.yml

- name: Rehearse, so that every refusal comes before the first write
  ansible.builtin.import_tasks: rehearse.yml

- name: Announce the resume, so that a further rollback stops this run
  gatehouse.kueue.deployment:
    deployment: "{{ __kueue.deployment }}"
    state: resuming
    resume_after_rollback: "{{ __kueue.resume_after_rollback }}"
  module_defaults:
    group/gatehouse.kueue.all: "{{ __kueue_connection }}"
  when: __kueue_step.resumes
