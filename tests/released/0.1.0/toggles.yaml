# The record of `staging` at six moments, and the match conditions that every webhook for work then had.
enabled:
  record: |
    {
      "admission_enabled": true,
      "changed_at": "2026-12-29T03:48:36Z",
      "deployment": "staging",
      "external_submitter": false,
      "label_domain": "inspect-ai.metr.org",
      "local_queue": "default",
      "namespace_prefix": "inspect",
      "reason": "kueue_admission_enabled is true",
      "resumed_rollback_id": null,
      "rollback": null,
      "version": 1
    }
  field_manager: gatehouse.kueue
  match_conditions:
    MutatingWebhookConfiguration:
      - &dev
        expression: '!(request.namespace in ["dev-team"]) || (object != null && has(object.metadata.labels) && "kueue.x-k8s.io/queue-name"
          in object.metadata.labels) || (oldObject != null && has(oldObject.metadata.labels) && "kueue.x-k8s.io/queue-name"
          in oldObject.metadata.labels) || (object != null && has(object.metadata.annotations) && "kueue.x-k8s.io/pod-suspending-parent"
          in object.metadata.annotations)'
        name: dev.gatehouse.kueue/off-0
    ValidatingWebhookConfiguration:
      - *dev
rollback_killed_after_the_record:
  record: |
    {
      "admission_enabled": false,
      "changed_at": "2026-12-29T03:50:25Z",
      "deployment": "staging",
      "external_submitter": false,
      "label_domain": "inspect-ai.metr.org",
      "local_queue": "default",
      "namespace_prefix": "inspect",
      "reason": "an incident",
      "resumed_rollback_id": null,
      "rollback": {
        "at": "2026-12-29T03:50:25Z",
        "external_submitter_off": false,
        "id": "rb-d68d7be1",
        "reason": "an incident"
      },
      "version": 1
    }
  field_manager: gatehouse.kueue
  match_conditions:
    MutatingWebhookConfiguration:
      - *dev
    ValidatingWebhookConfiguration:
      - *dev
rollback_killed_between_the_webhooks:
  record: |
    {
      "admission_enabled": false,
      "changed_at": "2026-12-29T03:50:25Z",
      "deployment": "staging",
      "external_submitter": false,
      "label_domain": "inspect-ai.metr.org",
      "local_queue": "default",
      "namespace_prefix": "inspect",
      "reason": "an incident",
      "resumed_rollback_id": null,
      "rollback": {
        "at": "2026-12-29T03:50:25Z",
        "external_submitter_off": false,
        "id": "rb-d68d7be1",
        "reason": "an incident"
      },
      "version": 1
    }
  field_manager: gatehouse.kueue
  match_conditions:
    MutatingWebhookConfiguration:
      - *dev
      - &staging
        expression: '!(request.namespace in ["team", "training"]) || (object != null && has(object.metadata.labels) &&
          "kueue.x-k8s.io/queue-name" in object.metadata.labels) || (oldObject != null && has(oldObject.metadata.labels)
          && "kueue.x-k8s.io/queue-name" in oldObject.metadata.labels) || (object != null && has(object.metadata.annotations)
          && "kueue.x-k8s.io/pod-suspending-parent" in object.metadata.annotations)'
        name: staging.gatehouse.kueue/off-0
    ValidatingWebhookConfiguration:
      - *dev
rolled_back:
  record: |
    {
      "admission_enabled": false,
      "changed_at": "2026-12-29T03:50:25Z",
      "deployment": "staging",
      "external_submitter": false,
      "label_domain": "inspect-ai.metr.org",
      "local_queue": "default",
      "namespace_prefix": "inspect",
      "reason": "an incident",
      "resumed_rollback_id": null,
      "rollback": {
        "at": "2026-12-29T03:50:25Z",
        "external_submitter_off": false,
        "id": "rb-d68d7be1",
        "reason": "an incident"
      },
      "version": 1
    }
  field_manager: gatehouse.kueue
  match_conditions:
    MutatingWebhookConfiguration:
      - *dev
      - *staging
    ValidatingWebhookConfiguration:
      - *dev
      - *staging
resume_announced:
  record: |
    {
      "admission_enabled": false,
      "changed_at": "2026-12-29T03:50:25Z",
      "deployment": "staging",
      "external_submitter": false,
      "label_domain": "inspect-ai.metr.org",
      "local_queue": "default",
      "namespace_prefix": "inspect",
      "reason": "an incident",
      "resumed_rollback_id": null,
      "resuming": true,
      "rollback": {
        "at": "2026-12-29T03:50:25Z",
        "external_submitter_off": false,
        "id": "rb-d68d7be1",
        "reason": "an incident"
      },
      "version": 1
    }
  field_manager: gatehouse.kueue
  match_conditions:
    MutatingWebhookConfiguration:
      - *dev
      - *staging
    ValidatingWebhookConfiguration:
      - *dev
      - *staging
resume_killed_after_the_record:
  record: |
    {
      "admission_enabled": true,
      "changed_at": "2026-12-29T03:50:37Z",
      "deployment": "staging",
      "external_submitter": false,
      "label_domain": "inspect-ai.metr.org",
      "local_queue": "default",
      "namespace_prefix": "inspect",
      "reason": "kueue_admission_enabled is true",
      "resumed_rollback_id": "rb-d68d7be1",
      "rollback": null,
      "version": 1
    }
  field_manager: gatehouse.kueue
  match_conditions:
    MutatingWebhookConfiguration:
      - *dev
      - *staging
    ValidatingWebhookConfiguration:
      - *dev
      - *staging
