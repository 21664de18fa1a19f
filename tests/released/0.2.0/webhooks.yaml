# What the release put on Kueue's webhook configurations, and on each of their webhooks for work.
MutatingWebhookConfiguration:
  annotations:
    switch.gatehouse.kueue/ops: |
      {
        "exempt": [],
        "off": [],
        "older_work": [],
        "on": [
          "ops-team"
        ],
        "record": {
          "admission_enabled": true,
          "changed_at": "2027-01-02T12:00:04Z",
          "deployment": "ops",
          "external_submitter": false,
          "label_domain": "inspect-ai.metr.org",
          "local_queue": "default",
          "namespace_prefix": "ops",
          "off_since": "",
          "reason": "no reason given",
          "resumed_rollback_id": null,
          "resuming": false,
          "rollback": null
        },
        "version": 1
      }
  match_conditions:
    - name: gatehouse.kueue/switch-v1
      expression: '(object != null && has(object.metadata.labels) && "kueue.x-k8s.io/queue-name" in object.metadata.labels)
        || (oldObject != null && has(oldObject.metadata.labels) && "kueue.x-k8s.io/queue-name" in oldObject.metadata.labels)
        || (object != null && has(object.metadata.annotations) && "kueue.x-k8s.io/pod-suspending-parent" in object.metadata.annotations)
        || ![request.operation != "CREATE" ? "continue" : request.kind.kind in ["Deployment", "StatefulSet", "DaemonSet",
        "ReplicaSet"] ? "serve" : !(request.kind.kind == "Pod" && (request.userInfo.username == "system:kube-controller-manager"
        || request.userInfo.username.startsWith("system:serviceaccount:kube-system:"))) ? "bypass" : object.metadata.?ownerReferences.orValue([]).exists(o,
        o.kind == "Job") ? "continue" : object.metadata.?ownerReferences.orValue([]).exists(o, o.kind in ["Deployment", "StatefulSet",
        "DaemonSet", "ReplicaSet"]) ? "serve" : "bypass"].exists(verb, request.namespace in ["ops-team"] ? verb == "continue"
        : request.namespace in [] ? verb != "bypass" : request.namespace in [] || [authorizer.serviceAccount("gatehouse-kueue",
        "switch").group("gatehouse.kueue").resource("namespaces").name(request.namespace)].exists(it, it.check(verb).allowed()
        && !it.check("never").allowed()))'
    - name: gatehouse.kueue/older-work-v1
      expression: '(object != null && has(object.metadata.labels) && "kueue.x-k8s.io/queue-name" in object.metadata.labels)
        || (oldObject != null && has(oldObject.metadata.labels) && "kueue.x-k8s.io/queue-name" in oldObject.metadata.labels)
        || (object != null && has(object.metadata.annotations) && "kueue.x-k8s.io/pod-suspending-parent" in object.metadata.annotations)
        || request.operation != "CREATE" || !object.metadata.?ownerReferences.orValue([]).filter(o, o.?controller.orValue(false)
        && o.kind != "Job").map(o, request.namespace + (o.kind == "ReplicaSet" && o.name.endsWith("-" + object.metadata.?labels[?"pod-template-hash"].orValue(""))
        ? "/Deployment/" + o.name.substring(0, o.name.lastIndexOf("-")) : "/" + o.kind + "/" + o.name)).exists(owner, owner
        in [] || [authorizer.serviceAccount("gatehouse-kueue", "switch").group("gatehouse.kueue").resource("owners").name(owner)].exists(it,
        it.check("continue").allowed() && !it.check("never").allowed()))'
ValidatingWebhookConfiguration:
  annotations:
    switch.gatehouse.kueue/ops: |
      {
        "exempt": [],
        "off": [],
        "older_work": [],
        "on": [
          "ops-team"
        ],
        "record": {
          "admission_enabled": true,
          "changed_at": "2027-01-02T12:00:04Z",
          "deployment": "ops",
          "external_submitter": false,
          "label_domain": "inspect-ai.metr.org",
          "local_queue": "default",
          "namespace_prefix": "ops",
          "off_since": "",
          "reason": "no reason given",
          "resumed_rollback_id": null,
          "resuming": false,
          "rollback": null
        },
        "version": 1
      }
  match_conditions:
    - name: gatehouse.kueue/switch-v1
      expression: '(object != null && has(object.metadata.labels) && "kueue.x-k8s.io/queue-name" in object.metadata.labels)
        || (oldObject != null && has(oldObject.metadata.labels) && "kueue.x-k8s.io/queue-name" in oldObject.metadata.labels)
        || (object != null && has(object.metadata.annotations) && "kueue.x-k8s.io/pod-suspending-parent" in object.metadata.annotations)
        || ![request.operation != "CREATE" ? "continue" : request.kind.kind in ["Deployment", "StatefulSet", "DaemonSet",
        "ReplicaSet"] ? "serve" : !(request.kind.kind == "Pod" && (request.userInfo.username == "system:kube-controller-manager"
        || request.userInfo.username.startsWith("system:serviceaccount:kube-system:"))) ? "bypass" : object.metadata.?ownerReferences.orValue([]).exists(o,
        o.kind == "Job") ? "continue" : object.metadata.?ownerReferences.orValue([]).exists(o, o.kind in ["Deployment", "StatefulSet",
        "DaemonSet", "ReplicaSet"]) ? "serve" : "bypass"].exists(verb, request.namespace in ["ops-team"] ? verb == "continue"
        : request.namespace in [] ? verb != "bypass" : request.namespace in [] || [authorizer.serviceAccount("gatehouse-kueue",
        "switch").group("gatehouse.kueue").resource("namespaces").name(request.namespace)].exists(it, it.check(verb).allowed()
        && !it.check("never").allowed()))'
    - name: gatehouse.kueue/older-work-v1
      expression: '(object != null && has(object.metadata.labels) && "kueue.x-k8s.io/queue-name" in object.metadata.labels)
        || (oldObject != null && has(oldObject.metadata.labels) && "kueue.x-k8s.io/queue-name" in oldObject.metadata.labels)
        || (object != null && has(object.metadata.annotations) && "kueue.x-k8s.io/pod-suspending-parent" in object.metadata.annotations)
        || request.operation != "CREATE" || !object.metadata.?ownerReferences.orValue([]).filter(o, o.?controller.orValue(false)
        && o.kind != "Job").map(o, request.namespace + (o.kind == "ReplicaSet" && o.name.endsWith("-" + object.metadata.?labels[?"pod-template-hash"].orValue(""))
        ? "/Deployment/" + o.name.substring(0, o.name.lastIndexOf("-")) : "/" + o.kind + "/" + o.name)).exists(owner, owner
        in [] || [authorizer.serviceAccount("gatehouse-kueue", "switch").group("gatehouse.kueue").resource("owners").name(owner)].exists(it,
        it.check("continue").allowed() && !it.check("never").allowed()))'
