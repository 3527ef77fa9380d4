# One hand-made object of each built-in kind that people write. Those in a namespace are in `every`.
- {apiVersion: v1, kind: Namespace, metadata: {name: every, labels: {team: shop}, annotations: {contact: shop}}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: a, generateName: made-}, immutable: true, data: {a: ""}, binaryData: {b: AP8=}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: pre-install}}}
- {apiVersion: v1, kind: Secret, metadata: {name: a}, type: kubernetes.io/basic-auth, data: {password: aHVudGVyMg==}}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: a}, automountServiceAccountToken: false}
- apiVersion: v1
  kind: ServiceAccount
  metadata: {name: default, annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::000000000000:role/shop"}}
  imagePullSecrets: [{name: a}]
- {apiVersion: v1, kind: Service, metadata: {name: a}, spec: {type: NodePort, selector: {app: a}, ports: [{port: 80}]}}
- {apiVersion: v1, kind: Service, metadata: {name: headless}, spec: {clusterIP: None}}
- {apiVersion: v1, kind: Service, metadata: {name: alias}, spec: {type: ExternalName, externalName: example.com}}
- apiVersion: v1
  kind: Service
  metadata: {name: public}
  spec: {type: LoadBalancer, externalTrafficPolicy: Local, ports: [{port: 80}]}
  status: {loadBalancer: {ingress: [{ip: 192.0.2.7}]}}
- {apiVersion: v1, kind: Endpoints, metadata: {name: headless}, subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]}
- {apiVersion: v1, kind: LimitRange, metadata: {name: a}, spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 1Ti}}]}}
- {apiVersion: v1, kind: ResourceQuota, metadata: {name: a}, spec: {hard: {count/widgets.example.com: "1"}}}
- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: unbound}, spec: {storageClassName: every, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
- {apiVersion: v1, kind: PodTemplate, metadata: {name: a}, template: {spec: {containers: [{name: a, image: a}]}}}
- {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {nodeName: chosen, terminationGracePeriodSeconds: 0, containers: [{name: a, image: a}]}}
- {apiVersion: v1, kind: ReplicationController, metadata: {name: a}, spec: {replicas: 0, template: {metadata: {labels: {app: rc}}, spec: {containers: [{name: a, image: a}]}}}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}}}
- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: a}, spec: {selector: {matchLabels: {app: rs}}, template: {metadata: {labels: {app: rs}}, spec: {containers: [{name: a, image: a}]}}}}
- {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: a}, spec: {selector: {matchLabels: {app: ds}}, template: {metadata: {labels: {app: ds}}, spec: {containers: [{name: a, image: a}]}}}}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: db}
  spec:
    selector: {matchLabels: {app: db}}
    template: {metadata: {labels: {app: db}}, spec: {containers: [{name: a, image: a}]}}
    volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
- {apiVersion: apps/v1, kind: ControllerRevision, metadata: {name: a}, revision: 1, data: {a: b}}
- {apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}
- {apiVersion: batch/v1, kind: Job, metadata: {name: done}, spec: {completions: 0, template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}
- {apiVersion: batch/v1, kind: CronJob, metadata: {name: a}, spec: {schedule: 0 0 1 1 *, jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}}
- {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a}, spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}}
- {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {minAvailable: 1, selector: {}}}
- {apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: a}, spec: {holderIdentity: a}}
- {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: a}, addressType: IPv4, endpoints: [{addresses: [192.0.2.1]}]}
- {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a}, spec: {defaultBackend: {service: {name: a, port: {number: 80}}}}}
- {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: a}, spec: {podSelector: {}, ingress: [{}]}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: a}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: a}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: a}, subjects: [{kind: Group, name: shop}]}
- {apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: a}, spec: {devices: {requests: [{name: a, exactly: {deviceClassName: every}}]}}}
- {apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: a}, spec: {spec: {devices: {requests: [{name: a, exactly: {deviceClassName: every}}]}}}}
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: every}, spec: {}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: every}, rules: [{nonResourceURLs: [/every], verbs: [get]}]}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: every}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: every}, subjects: [{kind: Group, name: shop}]}
- {apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: every}, spec: {controller: example.com/every}}
- {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: every}, handler: every}
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: every}, value: 7}
- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: every}, provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}
- {apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: every}, spec: {attachRequired: false}}
- {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, metadata: {name: every}, driverName: every, parameters: {iops: "100"}}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: every}, spec: {storageClassName: spare, capacity: {storage: 1Gi}, accessModes: [ReadOnlyMany], nfs: {server: example.com, path: /a}}}
- {apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: PriorityLevelConfiguration, metadata: {name: every}, spec: {type: Limited, limited: {nominalConcurrencyShares: 1, limitResponse: {type: Reject}}}}
- {apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: FlowSchema, metadata: {name: every}, spec: {priorityLevelConfiguration: {name: every}}}
- {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: every}, spec: {matchConstraints: {resourceRules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [none]}]}, validations: [{expression: "true"}]}}
- {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: every}, spec: {policyName: every, validationActions: [Deny]}}
- {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: every}}
- {apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: every}}
