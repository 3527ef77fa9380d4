about: What any upgrade or rollout deletes passes a guardrail.
policy:
  guardrails: [{name: prod, namespaces: [prod]}]
shared:
  - &named {guardrails: [{name: prod, kinds: [Secret, Job.batch, ReplicaSet.apps]}]}
  - &controller [{apiVersion: apps/v1, kind: Deployment, name: web, uid: web, controller: true}]
state:
  - apiVersion: v1
    kind: Secret
    metadata: {name: sh.helm.release.v1.web.v1, namespace: prod, labels: {owner: helm, name: web, version: "1", status: superseded}}
  - apiVersion: v1
    kind: Secret
    metadata: {name: sh.helm.release.v1.web.v2, namespace: prod, labels: {owner: helm, name: web, version: "2", status: deployed}}
    data:
      release:
        manifest: []
        hooks: [{manifest: "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: script}\n"}]
  - {apiVersion: v1, kind: Secret, metadata: {name: token, namespace: prod, labels: {owner: helm, status: superseded}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: script, namespace: prod, annotations: &hook {helm.sh/hook: pre-upgrade}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: posing, namespace: prod, annotations: *hook}}
  - {apiVersion: batch/v1, kind: Job, metadata: {name: migrate, namespace: prod, annotations: *hook}}
  - {apiVersion: batch/v1, kind: Job, metadata: {name: nightly, namespace: prod}}
  - {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web-1, namespace: prod, ownerReferences: *controller}}
cases:
  - {about: Helm's history, delete: Secret/sh.helm.release.v1.web.v1, expect: allow}
  - {about: Also under a guardrail that names Secrets, policy: *named, delete: Secret/sh.helm.release.v1.web.v1, expect: allow}
  - {about: The deployed revision, delete: Secret/sh.helm.release.v1.web.v2, expect: deny protected}
  - {about: A Secret with the labels of history, delete: Secret/token, expect: deny protected}
  - about: History with the protect label
    patch: {Secret/sh.helm.release.v1.web.v1: {metadata: {labels: {gcguard.dev/protect: "true"}}}}
    delete: Secret/sh.helm.release.v1.web.v1
    expect: deny protected
    says: [is labelled]
  - {about: A hook that its release lists, delete: ConfigMap/script, expect: allow}
  - {about: An object that only has the annotation, delete: ConfigMap/posing, expect: deny protected}
  - {about: A hook's Job, delete: Job/migrate, expect: allow}
  - {about: The same under a guardrail that names Jobs, policy: *named, delete: Job/migrate, expect: deny protected}
  - {about: Another Job by hand, delete: Job/nightly, expect: deny protected}
  - {about: The same by its CronJob, delete: Job/nightly, as: kube-system/cronjob-controller, expect: allow}
  - {about: An old ReplicaSet, delete: ReplicaSet/web-1, as: kube-system/deployment-controller, expect: allow}
  - {about: The same by another controller, delete: ReplicaSet/web-1, as: argo-rollouts/argo-rollouts, expect: allow}
  - {about: The same by hand, delete: ReplicaSet/web-1, expect: deny protected}
