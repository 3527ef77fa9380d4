# What gcguard knows about each kind. row.rs says what the fields mean. Each operator's row has a scenario in
# tests/scenarios/operators, which names the source that it rests on.

- kind: "*"
  marks:
    - {declares: expiry, labels: {cleanup.kyverno.io/ttl: "*"}}
    - {declares: expiry, annotations: {janitor/ttl: "*"}}
    - {declares: expiry, annotations: {janitor/expires: "*"}}
    - {declares: move, annotations: {clusterctl.cluster.x-k8s.io/delete-for-move: "*"}}
    - {declares: recreation, annotations: {werf.io/delete-policy: "*"}}

# Kubernetes: what runs.
- {kind: Deployment.apps, fixed: {watchedAs: deployments, runs: true, remakeable: true, remakesChildren: true}}
- {kind: StatefulSet.apps, fixed: {watchedAs: statefulsets, runs: true, remakesChildren: true}}
- {kind: DaemonSet.apps, fixed: {watchedAs: daemonsets, runs: true, remakeable: true, remakesChildren: true}}
- {kind: CronJob.batch, fixed: {watchedAs: cronjobs, remakeable: true, remakesChildren: true}}
- {kind: Job.batch, role: task, churns: true, fixed: {remakesChildren: true}}
- {kind: ReplicaSet.apps, churns: true, fixed: {remakeable: true, remakesChildren: true}}
- {kind: ControllerRevision.apps, churns: true}
- {kind: ReplicationController, fixed: {remakesChildren: true}}
- {kind: HorizontalPodAutoscaler.autoscaling, fixed: {remakeable: true}}
- {kind: PodDisruptionBudget.policy, fixed: {remakeable: true}}

# Kubernetes: what comes and goes too fast to guard.
- {kind: Pod, fixed: {neverIntercepted: true, remakesChildren: true}}
- {kind: Node, fixed: {neverIntercepted: true}}
- {kind: Event, fixed: {neverIntercepted: true}}
- {kind: Event.events.k8s.io, fixed: {neverIntercepted: true}}
- {kind: Lease.coordination.k8s.io, fixed: {neverIntercepted: true}}
- {kind: LocalAuditRecord.gcguard.dev, fixed: {neverIntercepted: true}}

# Kubernetes: what only mirrors the state of a node, or of a request that is long over.
- {kind: AuditRecord.gcguard.dev, saved: false}
- {kind: CertificateSigningRequest.certificates.k8s.io, saved: false}
- {kind: CSINode.storage.k8s.io, saved: false}
- {kind: CSIStorageCapacity.storage.k8s.io, saved: false}
- {kind: IPAddress.networking.k8s.io, saved: false}
- {kind: ResourceSlice.resource.k8s.io, saved: false}
- {kind: VolumeAttachment.storage.k8s.io, saved: false}

# Kubernetes: networking.
- {kind: Service, fixed: {remakesChildren: true, restored: data}}
- {kind: Endpoints, churns: true, fixed: {inheritsLabels: true, remakesChildren: true}}
- {kind: EndpointSlice.discovery.k8s.io, churns: true, fixed: {inheritsLabels: true}}
- {kind: NetworkPolicy.networking.k8s.io, fixed: {remakeable: true}}

# Kubernetes: access.
- {kind: ServiceAccount, fixed: {remakeable: true, restored: prerequisite}}
- {kind: Role.rbac.authorization.k8s.io, fixed: {remakeable: true, restored: prerequisite}}
- {kind: ClusterRole.rbac.authorization.k8s.io, fixed: {remakeable: true, restored: prerequisite}}
- {kind: RoleBinding.rbac.authorization.k8s.io, fixed: {watchedAs: rolebindings, remakeable: true, restored: data}}
- {kind: ClusterRoleBinding.rbac.authorization.k8s.io, fixed: {watchedAs: clusterrolebindings, remakeable: true, restored: data}}

# Kubernetes: what others are made in, made from, or admitted by.
- {kind: Namespace, fixed: {restored: container}}
- {kind: CustomResourceDefinition.apiextensions.k8s.io, fixed: {restored: container}}
- {kind: PriorityClass.scheduling.k8s.io, fixed: {restored: prerequisite}}
- {kind: RuntimeClass.node.k8s.io, fixed: {restored: prerequisite}}
- {kind: StorageClass.storage.k8s.io, fixed: {restored: prerequisite}}
- {kind: LimitRange, fixed: {restored: gate}}
- {kind: ResourceQuota, fixed: {restored: gate}}
- {kind: "*.admissionregistration.k8s.io", fixed: {restored: gate}}
- {kind: "*.apiregistration.k8s.io", fixed: {restored: gate}}

# Kubernetes: data, with the marks that operators put on it.
- {kind: ConfigMap, fixed: {remakeable: true, restored: data}}
- {kind: PersistentVolume, fixed: {restored: prerequisite}}

- kind: PersistentVolumeClaim
  fixed: {restored: data}
  marks:
    # VolSync's clone of what it backs up, and restic's cache.
    - {declares: scratch, labels: {volsync.backube/cleanup: "*"}}
    - {declares: scratch, name: volsync-*-cache, labels: {app.kubernetes.io/created-by: volsync}}
    # Tekton's workspace, where a StatefulSet's template has made it.
    - {declares: scratch, labels: {app.kubernetes.io/component: affinity-assistant, tekton.dev/pipelineRun: "*"}}
    # The disk of a runner of actions-runner-controller.
    - {declares: scratch, labels: {runner-statefulset-name: "*"}}
    # A Woodpecker pipeline's workspace, which is named after a ULID.
    - {declares: scratch, name: "wp-??????????????????????????-*"}
    # CDI's source of a clone, and a boot image that it imports on a schedule.
    - {declares: scratch, name: tmp-source-pvc-*, labels: {cdi.kubevirt.io/OwnedByUID: "*"}}
    - {declares: scratch, labels: {cdi.kubevirt.io/dataImportCron: "*"}, account: cdi-sa}
    # Where Vitess takes a backup, and where mariadb-operator unpacks one.
    - {declares: scratch, labels: {planetscale.com/component: vtbackup}}
    - {declares: scratch, name: "*-bootstrap-staging", account: "*mariadb-operator*"}
    # These pass on a delete that was made, and allowed, somewhere else: in a virtual cluster, in JupyterHub, of the claim in
    # front of an NFS server, or of the last workspace.
    - {declares: retirement, labels: {vcluster.loft.sh/managed-by: "*"}, account: vc-*}
    - {declares: retirement, labels: {component: singleuser-storage}, account: "*hub"}
    - {declares: retirement, labels: {nfs.openebs.io/nfs-pvc-uid: "*"}, account: "openebs*"}
    - {declares: retirement, name: claim-devworkspace, account: devworkspace-controller-*}
    # A restore replaces every disk.
    - {declares: retirement, account: kubevirt-controller}
    - {declares: retirement, labels: {app.kubernetes.io/managed-by: percona-server-mongodb-operator}, account: "*percona-server-mongodb-operator"}
    - {declares: retirement, labels: {app.kubernetes.io/managed-by: percona-server-mongodb-operator}, account: "*psmdb-operator"}
    # An old backup of Percona XtraDB Cluster.
    - {declares: retirement, name: xb-*, account: "*percona-xtradb-cluster-operator"}
    - {declares: retirement, name: xb-*, account: "*pxc-operator"}
    # A write-ahead log that has moved back to the data's disk, and a proxy's settings.
    - {declares: retirement, labels: {postgres-operator.crunchydata.com/role: pgwal}, account: pgo}
    - {declares: retirement, labels: {app.kubernetes.io/name: maxscale}, account: "*mariadb-operator*"}
    # A failed disk of Ceph's.
    - {declares: retirement, labels: {ceph.rook.io/DeviceSet: "*"}, account: rook-ceph-purge-osd}

- kind: Secret
  fixed: {restored: data}
  marks:
    - {declares: scratch, labels: {cert-manager.io/next-private-key: "true"}}

# Operators: tasks.
- {kind: Workflow.argoproj.io, role: task}
- {kind: PipelineRun.tekton.dev, role: task}
- {kind: TaskRun.tekton.dev, role: task}
- {kind: DataUpload.velero.io, role: task}
- {kind: DataDownload.velero.io, role: task}
- {kind: EphemeralRunner.actions.github.com, role: task}

# Operators: databases.
- {kind: PD.core.pingcap.com, role: member}
- {kind: TiKV.core.pingcap.com, role: member}
- {kind: TiFlash.core.pingcap.com, role: member}

- kind: Elasticsearch.elasticsearch.k8s.elastic.co
  claims:
    - {nameLabel: elasticsearch.k8s.elastic.co/cluster-name}

- kind: postgresql.acid.zalan.do
  claims:
    - {nameLabel: cluster-name, labels: {application: spilo}, wiped: {}}

- kind: PerconaXtraDBCluster.pxc.percona.com
  claims:
    - nameLabel: app.kubernetes.io/instance
      labels: {app.kubernetes.io/managed-by: percona-xtradb-cluster-operator, app.kubernetes.io/component: pxc}
      wiped: {finalizer: "*delete-pxc-pvc"}
    - nameLabel: app.kubernetes.io/instance
      labels: {app.kubernetes.io/managed-by: percona-xtradb-cluster-operator, app.kubernetes.io/component: proxysql}
      wiped: {finalizer: "*delete-proxysql-pvc"}

- kind: PerconaServerMongoDB.psmdb.percona.com
  claims:
    - nameLabel: app.kubernetes.io/instance
      labels: {app.kubernetes.io/managed-by: percona-server-mongodb-operator}
      wiped: {finalizer: "*delete-psmdb-pvc"}

- kind: ClickHouseInstallation.clickhouse.altinity.com
  claims:
    - nameLabel: clickhouse.altinity.com/chi
      wiped: {unlessLabelled: {clickhouse.altinity.com/reclaimPolicy: Retain}}

- kind: CassandraDatacenter.cassandra.datastax.com
  claims:
    - nameLabel: cassandra.datastax.com/datacenter
      wiped: {finalizer: finalizer.cassandra.datastax.com, unlessAnnotated: {cassandra.datastax.com/delete-pvc: "false"}}

- kind: SolrCloud.solr.apache.org
  claims:
    - {nameLabel: solr-cloud, wiped: {finalizer: storage.finalizers.solr.apache.org}}
