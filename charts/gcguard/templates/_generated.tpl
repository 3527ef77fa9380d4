{{/* Generated from src/chart. Do not edit; run: GCGUARD_GENERATE=1 cargo test --lib generated */}}

{{/* The guardrails that every policy has, as JSON. */}}
{{- define "gcguard.builtInGuardrails" -}}
[
  {
    "kinds": [
      "Cluster.cluster.x-k8s.io"
    ],
    "message": "deleting a Cluster API cluster destroys all its machines",
    "name": "cluster-api",
    "namespaceSelector": {
      "matchExpressions": [],
      "matchLabels": {}
    },
    "namespaces": [],
    "selector": {
      "matchExpressions": [],
      "matchLabels": {}
    }
  }
]
{{- end }}

{{/* How many guardrails the registration takes, as JSON. */}}
{{- define "gcguard.limits" -}}
{"count":200,"perTest":30,"perWord":3,"size":80000}
{{- end }}

{{/* The RBAC rules for the workloads, bindings, protected objects and records that are watched. */}}
{{- define "gcguard.rules.watches" -}}
{{- if and (include "gcguard.anyRuleIsOn" (list . "in-use" "workload-loss" "delete-budget")) }}
- {apiGroups: ["apps"], resources: [deployments], verbs: [list, watch]}
{{- end }}
{{- if and (include "gcguard.anyRuleIsOn" (list . "in-use" "workload-loss" "delete-budget")) }}
- {apiGroups: ["apps"], resources: [statefulsets], verbs: [list, watch]}
{{- end }}
{{- if and (include "gcguard.anyRuleIsOn" (list . "in-use" "workload-loss" "delete-budget")) }}
- {apiGroups: ["apps"], resources: [daemonsets], verbs: [list, watch]}
{{- end }}
{{- if and (include "gcguard.anyRuleIsOn" (list . "in-use")) }}
- {apiGroups: ["batch"], resources: [cronjobs], verbs: [list, watch]}
{{- end }}
{{- if and (include "gcguard.anyRuleIsOn" (list . "in-use")) }}
- {apiGroups: ["rbac.authorization.k8s.io"], resources: [rolebindings], verbs: [list, watch]}
{{- end }}
{{- if and (include "gcguard.anyRuleIsOn" (list . "in-use")) }}
- {apiGroups: ["rbac.authorization.k8s.io"], resources: [clusterrolebindings], verbs: [list, watch]}
{{- end }}
{{- if and (include "gcguard.anyRuleIsOn" (list . "protected")) }}
- {apiGroups: [""], resources: [configmaps], verbs: [list, watch]}
{{- end }}
{{- if and .Values.policy.readSecrets (include "gcguard.anyRuleIsOn" (list . "protected")) }}
- {apiGroups: [""], resources: [secrets], verbs: [list, watch]}
{{- end }}
{{- if and (include "gcguard.anyRuleIsOn" (list . "protected")) }}
- {apiGroups: [""], resources: [services], verbs: [list, watch]}
{{- end }}
{{- if and (dig "kubevela" true .Values.policy.tools) }}
- {apiGroups: ["core.oam.dev"], resources: [applications], verbs: [get, list, watch]}
{{- end }}
{{- if and (dig "kubevela" true .Values.policy.tools) }}
- {apiGroups: ["core.oam.dev"], resources: [resourcetrackers], verbs: [get, list, watch]}
{{- end }}
{{- if and (dig "helm" true .Values.policy.tools) .Values.policy.readSecrets }}
- {apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}
{{- end }}
{{- if and (dig "helm" true .Values.policy.tools) }}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}
{{- end }}
{{- if and (dig "helm" true .Values.policy.tools) }}
- {apiGroups: ["helm.toolkit.fluxcd.io"], resources: [helmreleases], verbs: [get, list, watch]}
{{- end }}
{{- if and (dig "flux" true .Values.policy.tools) }}
- {apiGroups: ["kustomize.toolkit.fluxcd.io"], resources: [kustomizations], verbs: [get, list, watch]}
{{- end }}
{{- if and (dig "argocd" true .Values.policy.tools) }}
- {apiGroups: ["argoproj.io"], resources: [applications], verbs: [get, list, watch]}
{{- end }}
{{- if and (dig "argocd" true .Values.policy.tools) (include "gcguard.anyRuleIsOn" (list . "mass-teardown" "workload-loss" "delete-budget")) }}
- {apiGroups: ["argoproj.io"], resources: [applicationsets], verbs: [get, list, watch]}
{{- end }}
{{- if and (dig "argocd" true .Values.policy.tools) .Values.policy.readSecrets }}
- {apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}
{{- end }}
{{- if and (dig "argocd" true .Values.policy.tools) }}
- {apiGroups: ["argoproj.io"], resources: [appprojects], verbs: [get, list, watch]}
{{- end }}
{{- if and (dig "argocd" true .Values.policy.tools) }}
- {apiGroups: [""], resources: [serviceaccounts], resourceNames: [argocd-manager], verbs: [get, list, watch]}
{{- end }}
{{- if and (dig "kpt" true .Values.policy.tools) }}
- {apiGroups: ["kpt.dev"], resources: [resourcegroups], verbs: [get, list, watch]}
{{- end }}
{{- if and (dig "kpt" true .Values.policy.tools) }}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}
{{- end }}
{{- if and (dig "fluxoperator" true .Values.policy.tools) }}
- {apiGroups: ["fluxcd.controlplane.io"], resources: [resourcesets], verbs: [get, list, watch]}
{{- end }}
{{- if and (dig "fluxoperator" true .Values.policy.tools) }}
- {apiGroups: ["fluxcd.controlplane.io"], resources: [fluxinstances], verbs: [get, list, watch]}
{{- end }}
{{- if and (dig "kapp" true .Values.policy.tools) }}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}
{{- end }}
{{- if and (dig "applyset" true .Values.policy.tools) .Values.policy.readSecrets }}
- {apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}
{{- end }}
{{- if and (dig "applyset" true .Values.policy.tools) }}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}
{{- end }}
{{- end }}

{{/* The API groups of the built-in kinds that hold data, as JSON. */}}
{{- define "gcguard.builtInDataGroups" -}}
[
  "alloydb.cnrm.cloud.google.com",
  "alloydb.gcp.m.upbound.io",
  "alloydb.gcp.upbound.io",
  "artifact.gcp.m.upbound.io",
  "artifact.gcp.upbound.io",
  "artifactregistry.cnrm.cloud.google.com",
  "azure.m.upbound.io",
  "azure.upbound.io",
  "backup.aws.m.upbound.io",
  "backup.aws.upbound.io",
  "backup.services.k8s.aws",
  "backupdr.cnrm.cloud.google.com",
  "bigquery.cnrm.cloud.google.com",
  "bigquery.gcp.m.upbound.io",
  "bigquery.gcp.upbound.io",
  "bigtable.cnrm.cloud.google.com",
  "bigtable.gcp.m.upbound.io",
  "bigtable.gcp.upbound.io",
  "cache.azure.com",
  "cache.azure.m.upbound.io",
  "cache.azure.upbound.io",
  "ceph.rook.io",
  "cloudplatform.gcp.m.upbound.io",
  "cloudplatform.gcp.upbound.io",
  "cluster.x-k8s.io",
  "cognitoidentityprovider.services.k8s.aws",
  "cognitoidp.aws.m.upbound.io",
  "cognitoidp.aws.upbound.io",
  "compute.azure.com",
  "compute.azure.m.upbound.io",
  "compute.azure.upbound.io",
  "compute.cnrm.cloud.google.com",
  "compute.gcp.m.upbound.io",
  "compute.gcp.upbound.io",
  "container.cnrm.cloud.google.com",
  "container.gcp.m.upbound.io",
  "container.gcp.upbound.io",
  "containerregistry.azure.com",
  "containerregistry.azure.m.upbound.io",
  "containerregistry.azure.upbound.io",
  "containerservice.azure.com",
  "containerservice.azure.m.upbound.io",
  "containerservice.azure.upbound.io",
  "controlplane.cluster.x-k8s.io",
  "cosmosdb.azure.m.upbound.io",
  "cosmosdb.azure.upbound.io",
  "dataprotection.azure.com",
  "dataprotection.azure.m.upbound.io",
  "dataprotection.azure.upbound.io",
  "dbformysql.azure.com",
  "dbformysql.azure.m.upbound.io",
  "dbformysql.azure.upbound.io",
  "dbforpostgresql.azure.com",
  "dbforpostgresql.azure.m.upbound.io",
  "dbforpostgresql.azure.upbound.io",
  "dns.cnrm.cloud.google.com",
  "dns.gcp.m.upbound.io",
  "dns.gcp.upbound.io",
  "docdb.aws.m.upbound.io",
  "docdb.aws.upbound.io",
  "documentdb.azure.com",
  "documentdb.services.k8s.aws",
  "dsql.aws.m.upbound.io",
  "dsql.aws.upbound.io",
  "dsql.services.k8s.aws",
  "dynamodb.aws.m.upbound.io",
  "dynamodb.aws.upbound.io",
  "dynamodb.services.k8s.aws",
  "ec2.aws.m.upbound.io",
  "ec2.aws.upbound.io",
  "ecr.aws.m.upbound.io",
  "ecr.aws.upbound.io",
  "ecr.services.k8s.aws",
  "efs.aws.m.upbound.io",
  "efs.aws.upbound.io",
  "efs.services.k8s.aws",
  "eks.aws.m.upbound.io",
  "eks.aws.upbound.io",
  "eks.services.k8s.aws",
  "elasticache.aws.m.upbound.io",
  "elasticache.aws.upbound.io",
  "elasticache.services.k8s.aws",
  "elasticsearch.aws.m.upbound.io",
  "elasticsearch.aws.upbound.io",
  "filestore.cnrm.cloud.google.com",
  "filestore.gcp.m.upbound.io",
  "filestore.gcp.upbound.io",
  "firestore.cnrm.cloud.google.com",
  "firestore.gcp.m.upbound.io",
  "firestore.gcp.upbound.io",
  "fsx.aws.m.upbound.io",
  "fsx.aws.upbound.io",
  "groupsnapshot.storage.k8s.io",
  "infra.contrib.fluxcd.io",
  "infrastructure.cluster.x-k8s.io",
  "kafka.aws.m.upbound.io",
  "kafka.aws.upbound.io",
  "kafka.services.k8s.aws",
  "kafka.strimzi.io",
  "keyspaces.aws.m.upbound.io",
  "keyspaces.aws.upbound.io",
  "keyspaces.services.k8s.aws",
  "keyvault.azure.com",
  "keyvault.azure.m.upbound.io",
  "keyvault.azure.upbound.io",
  "kms.aws.m.upbound.io",
  "kms.aws.upbound.io",
  "kms.cnrm.cloud.google.com",
  "kms.gcp.m.upbound.io",
  "kms.gcp.upbound.io",
  "kms.services.k8s.aws",
  "longhorn.io",
  "managedkafka.cnrm.cloud.google.com",
  "memorydb.aws.m.upbound.io",
  "memorydb.aws.upbound.io",
  "memorydb.services.k8s.aws",
  "mssql.sql.crossplane.io",
  "mssql.sql.m.crossplane.io",
  "mysql.sql.crossplane.io",
  "mysql.sql.m.crossplane.io",
  "neptune.aws.m.upbound.io",
  "neptune.aws.upbound.io",
  "netapp.azure.m.upbound.io",
  "netapp.azure.upbound.io",
  "network.azure.com",
  "network.azure.m.upbound.io",
  "network.azure.upbound.io",
  "objectbucket.io",
  "objectstorage.k8s.io",
  "opensearch.aws.m.upbound.io",
  "opensearch.aws.upbound.io",
  "opensearchserverless.aws.m.upbound.io",
  "opensearchserverless.aws.upbound.io",
  "opensearchservice.services.k8s.aws",
  "postgresql.cnpg.io",
  "postgresql.sql.crossplane.io",
  "postgresql.sql.m.crossplane.io",
  "pulumi.com",
  "rds.aws.m.upbound.io",
  "rds.aws.upbound.io",
  "rds.services.k8s.aws",
  "recoveryservices.azure.m.upbound.io",
  "recoveryservices.azure.upbound.io",
  "redis.cnrm.cloud.google.com",
  "redis.gcp.m.upbound.io",
  "redis.gcp.upbound.io",
  "redshift.aws.m.upbound.io",
  "redshift.aws.upbound.io",
  "redshiftserverless.aws.m.upbound.io",
  "redshiftserverless.aws.upbound.io",
  "resourcemanager.cnrm.cloud.google.com",
  "resources.azure.com",
  "route53.aws.m.upbound.io",
  "route53.aws.upbound.io",
  "route53.services.k8s.aws",
  "s3.aws.m.upbound.io",
  "s3.aws.upbound.io",
  "s3.services.k8s.aws",
  "secretmanager.cnrm.cloud.google.com",
  "secretmanager.gcp.m.upbound.io",
  "secretmanager.gcp.upbound.io",
  "secretsmanager.aws.m.upbound.io",
  "secretsmanager.aws.upbound.io",
  "secretsmanager.services.k8s.aws",
  "snapshot.storage.k8s.io",
  "spanner.cnrm.cloud.google.com",
  "spanner.gcp.m.upbound.io",
  "spanner.gcp.upbound.io",
  "sql.azure.com",
  "sql.azure.m.upbound.io",
  "sql.azure.upbound.io",
  "sql.cnrm.cloud.google.com",
  "sql.gcp.m.upbound.io",
  "sql.gcp.upbound.io",
  "storage.azure.com",
  "storage.azure.m.upbound.io",
  "storage.azure.upbound.io",
  "storage.cnrm.cloud.google.com",
  "storage.gcp.m.upbound.io",
  "storage.gcp.upbound.io"
]
{{- end }}

{{/* Empty unless a rule that counts is on. */}}
{{- define "gcguard.keepsHolds" -}}
{{ (include "gcguard.anyRuleIsOn" (list . "mass-teardown" "mass-prune" "delete-budget")) }}
{{- end }}

{{/* A delete that is refused in an outage. */}}
{{- define "gcguard.condition.critical" -}}
!(request.kind.kind in ['AuditRecord', 'Event', 'Lease', 'LocalAuditRecord', 'Node', 'Pod'] && request.kind.kind + '.' + request.kind.group in ['Pod.', 'Node.', 'Event.', 'Event.events.k8s.io', 'Lease.coordination.k8s.io', 'LocalAuditRecord.gcguard.dev', 'AuditRecord.gcguard.dev']) &&
oldObject != null && !has(oldObject.metadata.deletionTimestamp) &&
{{ if include "gcguard.guardrails" . | fromJsonArray }}[{{ include "gcguard.guardrails.kindTest" . }} ?
{{ include "gcguard.guardrails.rows" . }}.map(row, row.split(' ')).filter(row,
(row[1] == '' ? row[4] == '' || !(request.kind.kind in ['EndpointSlice', 'Endpoints'] && request.kind.kind + '.' + request.kind.group in ['Endpoints.', 'EndpointSlice.discovery.k8s.io']) :
row[1].contains(request.kind.kind) &&
(request.kind.kind in row[1].split(',') || request.kind.kind + '.' + request.kind.group in row[1].split(','))) &&
(row[2] == '' && row[3] == '' || has(request.namespace) && (request.namespace in row[2].split(',') ||
row[3] != '' && row[3].split(',').exists(pattern, request.namespace.startsWith(pattern.replace('*', ''))))) &&
(row[4] == '' || row[4].split(';').all(text, [text.split(':')].all(label, (label[1] in ['In', 'Exists']) ==
(has(oldObject.metadata.labels) && label[0] in oldObject.metadata.labels &&
(label[1].contains('Exist') || oldObject.metadata.labels[label[0]] in label[2].split(',')))))))
.map(row, row[0]) : []].all(guardrails,
{{ end }}((has(oldObject.metadata.labels) && 'gcguard.dev/protect' in oldObject.metadata.labels && oldObject.metadata.labels['gcguard.dev/protect'] == 'true' &&
!(request.kind.kind in ['EndpointSlice', 'Endpoints'] && request.kind.kind + '.' + request.kind.group in ['Endpoints.', 'EndpointSlice.discovery.k8s.io']) ||
request.kind.kind in ['CustomResourceDefinition', 'Namespace'] && request.kind.kind + '.' + request.kind.group in ['Namespace.', 'CustomResourceDefinition.apiextensions.k8s.io'] ||
({{ if dig "kubevela" true .Values.policy.tools }}request.kind.kind == 'ResourceTracker' && request.kind.group == 'core.oam.dev'{{ else }}false{{ end }}) ||
{{ if include "gcguard.anyRuleDenies" (list . "data-loss") }}(request.kind.kind in ['PersistentVolumeClaim'] && request.kind.kind + '.' + request.kind.group in ['PersistentVolumeClaim.'] &&
has(oldObject.status) && has(oldObject.status.phase) && oldObject.status.phase == 'Bound' &&
!(has(oldObject.metadata.ownerReferences) && size(oldObject.metadata.ownerReferences) <= 1000 &&
oldObject.metadata.ownerReferences.exists(owner, owner.kind == 'Pod' && !oldObject.metadata.name.endsWith('-' + owner.name))) ||
(request.kind.group.contains('.') &&
(' AWSCluster.infrastructure AWSManagedControlPlane.controlplane Account.cosmosdb Account.storage AlloyDBBackup.alloydb AlloyDBCluster.alloydb ArtifactRegistryRepository.artifactregistry AzureASOManagedCluster.infrastructure AzureASOManagedControlPlane.infrastructure AzureCluster.infrastructure AzureManagedControlPlane.infrastructure Backup.alloydb Backup.dynamodb Backup.filestore Backup.longhorn BackupDRBackupVault.backupdr BackupVault.backup BackupVault.dataprotection BackupVolume.longhorn BigQueryDataset.bigquery BigQueryTable.bigquery BigtableInstance.bigtable BigtableTable.bigtable Bucket.objectstorage Bucket.s3 Bucket.storage BucketClaim.objectstorage CephBlockPool.ceph CephBlockPoolRadosNamespace.ceph CephCluster.ceph CephFilesystem.ceph CephFilesystemSubVolumeGroup.ceph Cluster.alloydb Cluster.cluster Cluster.container Cluster.docdb Cluster.dsql Cluster.eks Cluster.kafka Cluster.memorydb Cluster.neptune Cluster.rds Cluster.redis Cluster.redshift ClusterSnapshot.rds Collection.opensearchserverless ComputeDisk.compute ComputeSnapshot.compute Container.storage ContainerCluster.container CryptoKey.kms DBCluster.documentdb DBCluster.rds DBClusterSnapshot.rds DBInstance.rds DBSnapshot.rds DNSManagedZone.dns DNSZone.network DataLakeGen2FileSystem.storage Database.firestore Database.mssql Database.mysql Database.postgresql Database.spanner Database.sql DatabaseAccount.documentdb DatabaseInstance.sql Dataset.bigquery DirectoryBucket.s3 Disk.compute DnsZone.network Domain.elasticsearch Domain.opensearch Domain.opensearchservice EBSSnapshot.ec2 EBSVolume.ec2 FileSystem.efs FilestoreBackup.filestore FilestoreInstance.filestore FirestoreDatabase.firestore FlexibleDatabase.dbformysql FlexibleServer.dbformysql FlexibleServer.dbforpostgresql FlexibleServerDatabase.dbforpostgresql FlexibleServersDatabase.dbformysql FlexibleServersDatabase.dbforpostgresql GCPCluster.infrastructure GCPManagedControlPlane.infrastructure HetznerCluster.infrastructure HostedZone.route53 Instance.bigtable Instance.filestore Instance.rds Instance.redis Instance.spanner K0sControlPlane.controlplane KMSCryptoKey.kms KafkaTopic.kafka KamajiControlPlane.controlplane Key.keyvault Key.kms Keyspace.keyspaces KubeadmControlPlane.controlplane KubernetesCluster.containerservice LustreFileSystem.fsx MSSQLDatabase.sql MSSQLManagedDatabase.sql MSSQLManagedInstance.sql MSSQLServer.sql MachineDeployment.cluster MachinePool.cluster ManagedCluster.containerservice ManagedDisk.compute ManagedKafkaCluster.managedkafka ManagedZone.dns MongoCluster.cosmosdb MongoCollection.cosmosdb MongoDatabase.cosmosdb MongodbDatabase.documentdb MongodbDatabaseCollection.documentdb OCICluster.infrastructure ObjectBucketClaim.objectbucket OntapFileSystem.fsx OpenStackCluster.infrastructure PrivateDNSZone.network PrivateDnsZone.network Project.cloudplatform Project.resourcemanager RKE2ControlPlane.controlplane ROSAControlPlane.controlplane Redis.cache RedisCache.cache RedisCluster.redis RedisInstance.redis RedshiftServerlessNamespace.redshiftserverless RegionDisk.compute Registry.containerregistry RegistryRepository.artifact ReplicationGroup.elasticache Repository.ecr ResourceGroup.azure ResourceGroup.resources SQLContainer.cosmosdb SQLDatabase.cosmosdb SQLDatabase.sql SQLInstance.sql Secret.secretmanager Secret.secretsmanager SecretManagerSecret.secretmanager Server.sql ServersDatabase.sql Share.storage Snapshot.compute Snapshot.elasticache Snapshot.memorydb Snapshot.rds SpannerDatabase.spanner SpannerInstance.spanner SqlDatabase.documentdb SqlDatabaseContainer.documentdb Stack.pulumi StorageAccount.storage StorageAccountsBlobServicesContainer.storage StorageAccountsFileServicesShare.storage StorageBucket.storage Table.bigquery Table.bigtable Table.dynamodb Table.keyspaces TalosControlPlane.controlplane Terraform.infra UserPool.cognitoidentityprovider UserPool.cognitoidp VSphereCluster.infrastructure Vault.backup Vault.keyvault Vault.recoveryservices Volume.longhorn Volume.netapp VolumeGroupSnapshot.groupsnapshot VolumeSnapshot.snapshot VolumeSnapshotContent.snapshot WindowsFileSystem.fsx Zone.route53 '.contains(' ' + request.kind.kind + '.' + request.kind.group.split('.')[0] + ' ')
{{- range dig "kinds" list .Values.policy }}{{ if dig "data" "holds" "" . }} ||
{{ if hasPrefix "*." .kind }}'*.' + request.kind.group{{ else }}request.kind.kind + '.' + request.kind.group{{ end }} == {{ toJson .kind }}
{{- end }}{{ end }} ||
has(oldObject.metadata.finalizers) && size(oldObject.metadata.finalizers) <= 1000 &&
('finalizer.apiextensions.crossplane.io' in oldObject.metadata.finalizers || 'composite.apiextensions.crossplane.io' in oldObject.metadata.finalizers)) ||
request.kind.kind in ['Secret'] && request.kind.kind + '.' + request.kind.group in ['Secret.'] &&
has(oldObject.metadata.labels) && ['sealedsecrets.bitnami.com/sealed-secrets-key'].exists(label, label in oldObject.metadata.labels))){{ else }}false{{ end }} ||
(has(oldObject.metadata.annotations) && 'gcguard.dev/owner' in oldObject.metadata.annotations && oldObject.metadata.annotations['gcguard.dev/owner'] != '' &&
(!has(oldObject.metadata.ownerReferences) || size(oldObject.metadata.ownerReferences) <= 1000 &&
!oldObject.metadata.ownerReferences.exists(owner, has(owner.controller) && owner.controller)) ||
size(oldObject.metadata.managedFields) > 1 && has(oldObject.metadata.managedFields) && size(oldObject.metadata.managedFields) <= 1000 &&
oldObject.metadata.managedFields.exists(one, has(one.manager) && one.manager.startsWith('pulumi-kubernetes-') && has(one.operation) && one.operation == 'Apply' &&
oldObject.metadata.managedFields.exists(other, has(other.manager) && other.manager == 'pulumi-kubernetes' ||
has(other.manager) && other.manager.startsWith('pulumi-kubernetes-') && has(other.operation) && other.operation == 'Apply' && other != one)))) &&
!(has(oldObject.metadata.annotations) && 'gcguard.dev/allow-delete' in oldObject.metadata.annotations && oldObject.metadata.annotations['gcguard.dev/allow-delete'].trim() != '') ||
{{ if include "gcguard.guardrails" . | fromJsonArray }}size(guardrails) > 0 &&
[guardrails.filter(name, name != '')].all(names, size(names) > 0 && (size(names) > 2 ||
!(has(oldObject.metadata.annotations) && 'gcguard.dev/allow-delete' in oldObject.metadata.annotations && oldObject.metadata.annotations['gcguard.dev/allow-delete'].trim() != '' &&
names.all(name, !name.startsWith('!') && authorizer.group('gcguard.dev').resource('guardrails').name(name).check('override').allowed())))){{ else }}false{{ end }} &&
!(oldObject.metadata.name.startsWith('sh.helm.release.v1.') && request.kind.kind in ['ConfigMap', 'Secret'] && request.kind.kind + '.' + request.kind.group in ['Secret.', 'ConfigMap.'] &&
has(oldObject.metadata.labels) && 'status' in oldObject.metadata.labels && oldObject.metadata.labels['status'] != 'deployed')) &&
!((request.userInfo.username in ['system:apiserver', 'system:kube-controller-manager', 'system:kube-scheduler'] || request.userInfo.username.startsWith('system:serviceaccount:kube-system:') &&
request.userInfo.username.substring(34) in 'attachdetach-controller certificate-controller cronjob-controller daemon-set-controller deployment-controller endpoint-controller endpointslice-controller endpointslicemirroring-controller ephemeral-volume-controller generic-garbage-collector job-controller legacy-service-account-token-cleaner namespace-controller node-controller persistent-volume-binder pod-garbage-collector pv-protection-controller pvc-protection-controller replicaset-controller replication-controller resource-claim-controller statefulset-controller token-cleaner ttl-after-finished-controller'.split(' ')) && has(request.userInfo.username)) &&
{{ $groups := include "gcguard.failClosedGroups" . -}}
{{ if has "*" (fromJsonArray $groups) }}true{{ else }}request.kind.group in {{ $groups }}{{ end }} &&
!(((has(request.userInfo.groups) && 'system:nodes' in request.userInfo.groups
{{- with .Values.webhook.systemUsers }} || has(request.userInfo.username) && {{ include "gcguard.cel.named" (list "request.userInfo.username" .) }}{{ end }}) ||
has(request.namespace) && {{ include "gcguard.cel.named" (list "request.namespace" (append .Values.webhook.systemNamespaces .Release.Namespace)) }})) &&
!(request.kind.group in ['rbac.authorization.k8s.io', 'scheduling.k8s.io', 'flowcontrol.apiserver.k8s.io'] && !has(request.namespace) &&
oldObject.metadata.name in {{ list (include "gcguard.fullname" .) (include "gcguard.viewRole" .) | toJson }}){{ if include "gcguard.guardrails" . | fromJsonArray }}){{ end }} &&
!({{ if include "gcguard.hasUndo" . }}request.kind.kind in ['PersistentVolumeClaim'] && request.kind.kind + '.' + request.kind.group in ['PersistentVolumeClaim.'] &&
oldObject != null && !has(oldObject.metadata.deletionTimestamp) &&
has(oldObject.status) && has(oldObject.status.phase) && oldObject.status.phase == 'Bound' &&
!((request.namespace == {{ toJson .Release.Namespace }} && has(request.namespace) ||
has(oldObject.metadata.ownerReferences) && size(oldObject.metadata.ownerReferences) <= 1000 &&
oldObject.metadata.ownerReferences.exists(owner, owner.kind == 'Pod' && !oldObject.metadata.name.endsWith('-' + owner.name)) ||
has(oldObject.metadata.annotations) && 'gcguard.dev/allow-delete' in oldObject.metadata.annotations && oldObject.metadata.annotations['gcguard.dev/allow-delete'].trim() != '')){{ else }}false{{ end }})
{{- end }}

{{/* A delete that passes in an outage. */}}
{{- define "gcguard.condition.ordinary" -}}
!(request.kind.kind in ['AuditRecord', 'Event', 'Lease', 'LocalAuditRecord', 'Node', 'Pod'] && request.kind.kind + '.' + request.kind.group in ['Pod.', 'Node.', 'Event.', 'Event.events.k8s.io', 'Lease.coordination.k8s.io', 'LocalAuditRecord.gcguard.dev', 'AuditRecord.gcguard.dev']) &&
oldObject != null && !has(oldObject.metadata.deletionTimestamp) &&
!(request.namespace == {{ toJson .Release.Namespace }} && has(request.namespace) &&
has(oldObject.metadata.labels) && 'gcguard.dev/canary' in oldObject.metadata.labels && !(has(request.dryRun) && request.dryRun)) &&
{{ if include "gcguard.guardrails" . | fromJsonArray }}[{{ include "gcguard.guardrails.kindTest" . }} ?
{{ include "gcguard.guardrails.rows" . }}.map(row, row.split(' ')).filter(row,
(row[1] == '' ? row[4] == '' || !(request.kind.kind in ['EndpointSlice', 'Endpoints'] && request.kind.kind + '.' + request.kind.group in ['Endpoints.', 'EndpointSlice.discovery.k8s.io']) :
row[1].contains(request.kind.kind) &&
(request.kind.kind in row[1].split(',') || request.kind.kind + '.' + request.kind.group in row[1].split(','))) &&
(row[2] == '' && row[3] == '' || has(request.namespace) && (request.namespace in row[2].split(',') ||
row[3] != '' && row[3].split(',').exists(pattern, request.namespace.startsWith(pattern.replace('*', ''))))) &&
(row[4] == '' || row[4].split(';').all(text, [text.split(':')].all(label, (label[1] in ['In', 'Exists']) ==
(has(oldObject.metadata.labels) && label[0] in oldObject.metadata.labels &&
(label[1].contains('Exist') || oldObject.metadata.labels[label[0]] in label[2].split(',')))))))
.map(row, row[0]) : []].all(guardrails,
{{ end }}((request.userInfo.username in ['system:apiserver', 'system:kube-controller-manager', 'system:kube-scheduler'] || request.userInfo.username.startsWith('system:serviceaccount:kube-system:') &&
request.userInfo.username.substring(34) in 'attachdetach-controller certificate-controller cronjob-controller daemon-set-controller deployment-controller endpoint-controller endpointslice-controller endpointslicemirroring-controller ephemeral-volume-controller generic-garbage-collector job-controller legacy-service-account-token-cleaner namespace-controller node-controller persistent-volume-binder pod-garbage-collector pv-protection-controller pvc-protection-controller replicaset-controller replication-controller resource-claim-controller statefulset-controller token-cleaner ttl-after-finished-controller'.split(' ')) && has(request.userInfo.username) ?
((has(oldObject.metadata.labels) && 'gcguard.dev/protect' in oldObject.metadata.labels && oldObject.metadata.labels['gcguard.dev/protect'] == 'true' &&
!(request.kind.kind in ['EndpointSlice', 'Endpoints'] && request.kind.kind + '.' + request.kind.group in ['Endpoints.', 'EndpointSlice.discovery.k8s.io']) ||
request.kind.kind in ['CustomResourceDefinition', 'Namespace'] && request.kind.kind + '.' + request.kind.group in ['Namespace.', 'CustomResourceDefinition.apiextensions.k8s.io'] ||
{{ if include "gcguard.guardrails" . | fromJsonArray }}size(guardrails) > 0{{ else }}false{{ end }}) ||
({{ if or (include "gcguard.hasUndo" .) (dig "trail" true .Values.policy) }}request.kind.kind in ['PersistentVolumeClaim'] && request.kind.kind + '.' + request.kind.group in ['PersistentVolumeClaim.']{{ else }}false{{ end }} ||
{{ if include "gcguard.hasUndo" . }}has(oldObject.metadata.ownerReferences) &&
request.userInfo.username != 'system:serviceaccount:kube-system:namespace-controller' &&
(request.kind.kind in ['Secret'] && request.kind.kind + '.' + request.kind.group in ['Secret.'] ||
(!has(oldObject.metadata.ownerReferences) || size(oldObject.metadata.ownerReferences) <= 1000 &&
!oldObject.metadata.ownerReferences.exists(owner, has(owner.controller) && owner.controller))){{ else }}false{{ end }})) :
!(((has(oldObject.metadata.labels) && 'gcguard.dev/protect' in oldObject.metadata.labels && oldObject.metadata.labels['gcguard.dev/protect'] == 'true' &&
!(request.kind.kind in ['EndpointSlice', 'Endpoints'] && request.kind.kind + '.' + request.kind.group in ['Endpoints.', 'EndpointSlice.discovery.k8s.io']) ||
request.kind.kind in ['CustomResourceDefinition', 'Namespace'] && request.kind.kind + '.' + request.kind.group in ['Namespace.', 'CustomResourceDefinition.apiextensions.k8s.io'] ||
({{ if dig "kubevela" true .Values.policy.tools }}request.kind.kind == 'ResourceTracker' && request.kind.group == 'core.oam.dev'{{ else }}false{{ end }}) ||
{{ if include "gcguard.anyRuleDenies" (list . "data-loss") }}(request.kind.kind in ['PersistentVolumeClaim'] && request.kind.kind + '.' + request.kind.group in ['PersistentVolumeClaim.'] &&
has(oldObject.status) && has(oldObject.status.phase) && oldObject.status.phase == 'Bound' &&
!(has(oldObject.metadata.ownerReferences) && size(oldObject.metadata.ownerReferences) <= 1000 &&
oldObject.metadata.ownerReferences.exists(owner, owner.kind == 'Pod' && !oldObject.metadata.name.endsWith('-' + owner.name))) ||
(request.kind.group.contains('.') &&
(' AWSCluster.infrastructure AWSManagedControlPlane.controlplane Account.cosmosdb Account.storage AlloyDBBackup.alloydb AlloyDBCluster.alloydb ArtifactRegistryRepository.artifactregistry AzureASOManagedCluster.infrastructure AzureASOManagedControlPlane.infrastructure AzureCluster.infrastructure AzureManagedControlPlane.infrastructure Backup.alloydb Backup.dynamodb Backup.filestore Backup.longhorn BackupDRBackupVault.backupdr BackupVault.backup BackupVault.dataprotection BackupVolume.longhorn BigQueryDataset.bigquery BigQueryTable.bigquery BigtableInstance.bigtable BigtableTable.bigtable Bucket.objectstorage Bucket.s3 Bucket.storage BucketClaim.objectstorage CephBlockPool.ceph CephBlockPoolRadosNamespace.ceph CephCluster.ceph CephFilesystem.ceph CephFilesystemSubVolumeGroup.ceph Cluster.alloydb Cluster.cluster Cluster.container Cluster.docdb Cluster.dsql Cluster.eks Cluster.kafka Cluster.memorydb Cluster.neptune Cluster.rds Cluster.redis Cluster.redshift ClusterSnapshot.rds Collection.opensearchserverless ComputeDisk.compute ComputeSnapshot.compute Container.storage ContainerCluster.container CryptoKey.kms DBCluster.documentdb DBCluster.rds DBClusterSnapshot.rds DBInstance.rds DBSnapshot.rds DNSManagedZone.dns DNSZone.network DataLakeGen2FileSystem.storage Database.firestore Database.mssql Database.mysql Database.postgresql Database.spanner Database.sql DatabaseAccount.documentdb DatabaseInstance.sql Dataset.bigquery DirectoryBucket.s3 Disk.compute DnsZone.network Domain.elasticsearch Domain.opensearch Domain.opensearchservice EBSSnapshot.ec2 EBSVolume.ec2 FileSystem.efs FilestoreBackup.filestore FilestoreInstance.filestore FirestoreDatabase.firestore FlexibleDatabase.dbformysql FlexibleServer.dbformysql FlexibleServer.dbforpostgresql FlexibleServerDatabase.dbforpostgresql FlexibleServersDatabase.dbformysql FlexibleServersDatabase.dbforpostgresql GCPCluster.infrastructure GCPManagedControlPlane.infrastructure HetznerCluster.infrastructure HostedZone.route53 Instance.bigtable Instance.filestore Instance.rds Instance.redis Instance.spanner K0sControlPlane.controlplane KMSCryptoKey.kms KafkaTopic.kafka KamajiControlPlane.controlplane Key.keyvault Key.kms Keyspace.keyspaces KubeadmControlPlane.controlplane KubernetesCluster.containerservice LustreFileSystem.fsx MSSQLDatabase.sql MSSQLManagedDatabase.sql MSSQLManagedInstance.sql MSSQLServer.sql MachineDeployment.cluster MachinePool.cluster ManagedCluster.containerservice ManagedDisk.compute ManagedKafkaCluster.managedkafka ManagedZone.dns MongoCluster.cosmosdb MongoCollection.cosmosdb MongoDatabase.cosmosdb MongodbDatabase.documentdb MongodbDatabaseCollection.documentdb OCICluster.infrastructure ObjectBucketClaim.objectbucket OntapFileSystem.fsx OpenStackCluster.infrastructure PrivateDNSZone.network PrivateDnsZone.network Project.cloudplatform Project.resourcemanager RKE2ControlPlane.controlplane ROSAControlPlane.controlplane Redis.cache RedisCache.cache RedisCluster.redis RedisInstance.redis RedshiftServerlessNamespace.redshiftserverless RegionDisk.compute Registry.containerregistry RegistryRepository.artifact ReplicationGroup.elasticache Repository.ecr ResourceGroup.azure ResourceGroup.resources SQLContainer.cosmosdb SQLDatabase.cosmosdb SQLDatabase.sql SQLInstance.sql Secret.secretmanager Secret.secretsmanager SecretManagerSecret.secretmanager Server.sql ServersDatabase.sql Share.storage Snapshot.compute Snapshot.elasticache Snapshot.memorydb Snapshot.rds SpannerDatabase.spanner SpannerInstance.spanner SqlDatabase.documentdb SqlDatabaseContainer.documentdb Stack.pulumi StorageAccount.storage StorageAccountsBlobServicesContainer.storage StorageAccountsFileServicesShare.storage StorageBucket.storage Table.bigquery Table.bigtable Table.dynamodb Table.keyspaces TalosControlPlane.controlplane Terraform.infra UserPool.cognitoidentityprovider UserPool.cognitoidp VSphereCluster.infrastructure Vault.backup Vault.keyvault Vault.recoveryservices Volume.longhorn Volume.netapp VolumeGroupSnapshot.groupsnapshot VolumeSnapshot.snapshot VolumeSnapshotContent.snapshot WindowsFileSystem.fsx Zone.route53 '.contains(' ' + request.kind.kind + '.' + request.kind.group.split('.')[0] + ' ')
{{- range dig "kinds" list .Values.policy }}{{ if dig "data" "holds" "" . }} ||
{{ if hasPrefix "*." .kind }}'*.' + request.kind.group{{ else }}request.kind.kind + '.' + request.kind.group{{ end }} == {{ toJson .kind }}
{{- end }}{{ end }} ||
has(oldObject.metadata.finalizers) && size(oldObject.metadata.finalizers) <= 1000 &&
('finalizer.apiextensions.crossplane.io' in oldObject.metadata.finalizers || 'composite.apiextensions.crossplane.io' in oldObject.metadata.finalizers)) ||
request.kind.kind in ['Secret'] && request.kind.kind + '.' + request.kind.group in ['Secret.'] &&
has(oldObject.metadata.labels) && ['sealedsecrets.bitnami.com/sealed-secrets-key'].exists(label, label in oldObject.metadata.labels))){{ else }}false{{ end }} ||
(has(oldObject.metadata.annotations) && 'gcguard.dev/owner' in oldObject.metadata.annotations && oldObject.metadata.annotations['gcguard.dev/owner'] != '' &&
(!has(oldObject.metadata.ownerReferences) || size(oldObject.metadata.ownerReferences) <= 1000 &&
!oldObject.metadata.ownerReferences.exists(owner, has(owner.controller) && owner.controller)) ||
size(oldObject.metadata.managedFields) > 1 && has(oldObject.metadata.managedFields) && size(oldObject.metadata.managedFields) <= 1000 &&
oldObject.metadata.managedFields.exists(one, has(one.manager) && one.manager.startsWith('pulumi-kubernetes-') && has(one.operation) && one.operation == 'Apply' &&
oldObject.metadata.managedFields.exists(other, has(other.manager) && other.manager == 'pulumi-kubernetes' ||
has(other.manager) && other.manager.startsWith('pulumi-kubernetes-') && has(other.operation) && other.operation == 'Apply' && other != one)))) &&
!(has(oldObject.metadata.annotations) && 'gcguard.dev/allow-delete' in oldObject.metadata.annotations && oldObject.metadata.annotations['gcguard.dev/allow-delete'].trim() != '') ||
{{ if include "gcguard.guardrails" . | fromJsonArray }}size(guardrails) > 0 &&
[guardrails.filter(name, name != '')].all(names, size(names) > 0 && (size(names) > 2 ||
!(has(oldObject.metadata.annotations) && 'gcguard.dev/allow-delete' in oldObject.metadata.annotations && oldObject.metadata.annotations['gcguard.dev/allow-delete'].trim() != '' &&
names.all(name, !name.startsWith('!') && authorizer.group('gcguard.dev').resource('guardrails').name(name).check('override').allowed())))){{ else }}false{{ end }} &&
!(oldObject.metadata.name.startsWith('sh.helm.release.v1.') && request.kind.kind in ['ConfigMap', 'Secret'] && request.kind.kind + '.' + request.kind.group in ['Secret.', 'ConfigMap.'] &&
has(oldObject.metadata.labels) && 'status' in oldObject.metadata.labels && oldObject.metadata.labels['status'] != 'deployed')) &&
{{ $groups := include "gcguard.failClosedGroups" . -}}
{{ if has "*" (fromJsonArray $groups) }}true{{ else }}request.kind.group in {{ $groups }}{{ end }} &&
!(((has(request.userInfo.groups) && 'system:nodes' in request.userInfo.groups
{{- with .Values.webhook.systemUsers }} || has(request.userInfo.username) && {{ include "gcguard.cel.named" (list "request.userInfo.username" .) }}{{ end }}) ||
has(request.namespace) && {{ include "gcguard.cel.named" (list "request.namespace" (append .Values.webhook.systemNamespaces .Release.Namespace)) }})) &&
!(request.kind.group in ['rbac.authorization.k8s.io', 'scheduling.k8s.io', 'flowcontrol.apiserver.k8s.io'] && !has(request.namespace) &&
oldObject.metadata.name in {{ list (include "gcguard.fullname" .) (include "gcguard.viewRole" .) | toJson }}))){{ if include "gcguard.guardrails" . | fromJsonArray }}){{ end }} &&
!({{ if include "gcguard.hasUndo" . }}request.kind.kind in ['PersistentVolumeClaim'] && request.kind.kind + '.' + request.kind.group in ['PersistentVolumeClaim.'] &&
oldObject != null && !has(oldObject.metadata.deletionTimestamp) &&
has(oldObject.status) && has(oldObject.status.phase) && oldObject.status.phase == 'Bound' &&
!((request.namespace == {{ toJson .Release.Namespace }} && has(request.namespace) ||
has(oldObject.metadata.ownerReferences) && size(oldObject.metadata.ownerReferences) <= 1000 &&
oldObject.metadata.ownerReferences.exists(owner, owner.kind == 'Pod' && !oldObject.metadata.name.endsWith('-' + owner.name)) ||
has(oldObject.metadata.annotations) && 'gcguard.dev/allow-delete' in oldObject.metadata.annotations && oldObject.metadata.annotations['gcguard.dev/allow-delete'].trim() != '')){{ else }}false{{ end }})
{{- end }}

{{/* A delete in an ephemeral namespace. */}}
{{- define "gcguard.condition.ephemeral" -}}
!(request.kind.kind in ['AuditRecord', 'Event', 'Lease', 'LocalAuditRecord', 'Node', 'Pod'] && request.kind.kind + '.' + request.kind.group in ['Pod.', 'Node.', 'Event.', 'Event.events.k8s.io', 'Lease.coordination.k8s.io', 'LocalAuditRecord.gcguard.dev', 'AuditRecord.gcguard.dev']) &&
oldObject != null && !has(oldObject.metadata.deletionTimestamp) &&
!(request.namespace == {{ toJson .Release.Namespace }} && has(request.namespace) &&
has(oldObject.metadata.labels) && 'gcguard.dev/canary' in oldObject.metadata.labels && !(has(request.dryRun) && request.dryRun)) &&
{{ if include "gcguard.guardrails" . | fromJsonArray }}[{{ include "gcguard.guardrails.kindTest" . }} ?
{{ include "gcguard.guardrails.rows" . }}.map(row, row.split(' ')).filter(row,
(row[1] == '' ? row[4] == '' || !(request.kind.kind in ['EndpointSlice', 'Endpoints'] && request.kind.kind + '.' + request.kind.group in ['Endpoints.', 'EndpointSlice.discovery.k8s.io']) :
row[1].contains(request.kind.kind) &&
(request.kind.kind in row[1].split(',') || request.kind.kind + '.' + request.kind.group in row[1].split(','))) &&
(row[2] == '' && row[3] == '' || has(request.namespace) && (request.namespace in row[2].split(',') ||
row[3] != '' && row[3].split(',').exists(pattern, request.namespace.startsWith(pattern.replace('*', ''))))) &&
(row[4] == '' || row[4].split(';').all(text, [text.split(':')].all(label, (label[1] in ['In', 'Exists']) ==
(has(oldObject.metadata.labels) && label[0] in oldObject.metadata.labels &&
(label[1].contains('Exist') || oldObject.metadata.labels[label[0]] in label[2].split(',')))))))
.map(row, row[0]) : []].all(guardrails,
{{ end }}(!((request.userInfo.username in ['system:apiserver', 'system:kube-controller-manager', 'system:kube-scheduler'] || request.userInfo.username.startsWith('system:serviceaccount:kube-system:') &&
request.userInfo.username.substring(34) in 'attachdetach-controller certificate-controller cronjob-controller daemon-set-controller deployment-controller endpoint-controller endpointslice-controller endpointslicemirroring-controller ephemeral-volume-controller generic-garbage-collector job-controller legacy-service-account-token-cleaner namespace-controller node-controller persistent-volume-binder pod-garbage-collector pv-protection-controller pvc-protection-controller replicaset-controller replication-controller resource-claim-controller statefulset-controller token-cleaner ttl-after-finished-controller'.split(' ')) && has(request.userInfo.username)) ||
(has(oldObject.metadata.labels) && 'gcguard.dev/protect' in oldObject.metadata.labels && oldObject.metadata.labels['gcguard.dev/protect'] == 'true' &&
!(request.kind.kind in ['EndpointSlice', 'Endpoints'] && request.kind.kind + '.' + request.kind.group in ['Endpoints.', 'EndpointSlice.discovery.k8s.io']) ||
request.kind.kind in ['CustomResourceDefinition', 'Namespace'] && request.kind.kind + '.' + request.kind.group in ['Namespace.', 'CustomResourceDefinition.apiextensions.k8s.io'] ||
{{ if include "gcguard.guardrails" . | fromJsonArray }}size(guardrails) > 0{{ else }}false{{ end }})){{ if include "gcguard.guardrails" . | fromJsonArray }}){{ end }}
{{- end }}

{{/* An update that is refused in an outage. */}}
{{- define "gcguard.condition.criticalUpdate" -}}
(has(oldObject.metadata.annotations) && 'gcguard.dev/owner' in oldObject.metadata.annotations && oldObject.metadata.annotations['gcguard.dev/owner'] != '' &&
!(has(object.metadata.annotations) && 'gcguard.dev/owner' in object.metadata.annotations &&
object.metadata.annotations['gcguard.dev/owner'] == oldObject.metadata.annotations['gcguard.dev/owner']) ||
request.options.fieldManager.startsWith('pulumi-kubernetes-') && has(request.options.fieldManager) && has(request.options) && request.options != null &&
has(oldObject.metadata.managedFields) && (size(oldObject.metadata.managedFields) > 1000 || oldObject.metadata.managedFields.exists(first,
has(first.manager) && first.manager.startsWith('pulumi-kubernetes-') && has(first.operation) && first.operation == 'Apply' && first.manager != request.options.fieldManager)) ||
{{ include "gcguard.cel.named" (list "request.options.fieldManager" (dig "foreignMetadata" "managers" (list "kusion") .Values.policy)) }} && has(request.options.fieldManager) && has(request.options) && request.options != null &&
['labels', 'annotations', 'finalizers', 'ownerReferences'].exists(part, part in oldObject.metadata &&
(!(part in object.metadata) || oldObject.metadata[part] != object.metadata[part] &&
(size(oldObject.metadata[part]) > 100 || size(object.metadata[part]) > 100 || oldObject.metadata[part].exists(item,
part == 'ownerReferences' ? !object.metadata[part].exists(kept, kept.uid == item.uid) : !(item in object.metadata[part])))))) &&
!(request.kind.kind in ['AuditRecord', 'Event', 'Lease', 'LocalAuditRecord', 'Node', 'Pod'] && request.kind.kind + '.' + request.kind.group in ['Pod.', 'Node.', 'Event.', 'Event.events.k8s.io', 'Lease.coordination.k8s.io', 'LocalAuditRecord.gcguard.dev', 'AuditRecord.gcguard.dev']) &&
oldObject != null && !has(oldObject.metadata.deletionTimestamp) &&
(has(oldObject.metadata.annotations) && 'gcguard.dev/owner' in oldObject.metadata.annotations && oldObject.metadata.annotations['gcguard.dev/owner'] != '' &&
(!has(oldObject.metadata.ownerReferences) || size(oldObject.metadata.ownerReferences) <= 1000 &&
!oldObject.metadata.ownerReferences.exists(owner, has(owner.controller) && owner.controller)) ||
size(oldObject.metadata.managedFields) > 1 && has(oldObject.metadata.managedFields) && size(oldObject.metadata.managedFields) <= 1000 &&
oldObject.metadata.managedFields.exists(one, has(one.manager) && one.manager.startsWith('pulumi-kubernetes-') && has(one.operation) && one.operation == 'Apply' &&
oldObject.metadata.managedFields.exists(other, has(other.manager) && other.manager == 'pulumi-kubernetes' ||
has(other.manager) && other.manager.startsWith('pulumi-kubernetes-') && has(other.operation) && other.operation == 'Apply' && other != one))) &&
!(has(oldObject.metadata.annotations) && 'gcguard.dev/allow-update' in oldObject.metadata.annotations && oldObject.metadata.annotations['gcguard.dev/allow-update'].trim() != '') &&
!((request.userInfo.username in ['system:apiserver', 'system:kube-controller-manager', 'system:kube-scheduler'] || request.userInfo.username.startsWith('system:serviceaccount:kube-system:') &&
request.userInfo.username.substring(34) in 'attachdetach-controller certificate-controller cronjob-controller daemon-set-controller deployment-controller endpoint-controller endpointslice-controller endpointslicemirroring-controller ephemeral-volume-controller generic-garbage-collector job-controller legacy-service-account-token-cleaner namespace-controller node-controller persistent-volume-binder pod-garbage-collector pv-protection-controller pvc-protection-controller replicaset-controller replication-controller resource-claim-controller statefulset-controller token-cleaner ttl-after-finished-controller'.split(' ')) && has(request.userInfo.username)) &&
{{ $groups := include "gcguard.failClosedGroups" . -}}
{{ if has "*" (fromJsonArray $groups) }}true{{ else }}request.kind.group in {{ $groups }}{{ end }} &&
!(((has(request.userInfo.groups) && 'system:nodes' in request.userInfo.groups
{{- with .Values.webhook.systemUsers }} || has(request.userInfo.username) && {{ include "gcguard.cel.named" (list "request.userInfo.username" .) }}{{ end }}) ||
has(request.namespace) && {{ include "gcguard.cel.named" (list "request.namespace" (append .Values.webhook.systemNamespaces .Release.Namespace)) }})) &&
!(request.kind.group in ['rbac.authorization.k8s.io', 'scheduling.k8s.io', 'flowcontrol.apiserver.k8s.io'] && !has(request.namespace) &&
oldObject.metadata.name in {{ list (include "gcguard.fullname" .) (include "gcguard.viewRole" .) | toJson }})
{{- end }}

{{/* An update that passes in an outage. */}}
{{- define "gcguard.condition.ordinaryUpdate" -}}
(has(oldObject.metadata.annotations) && 'gcguard.dev/owner' in oldObject.metadata.annotations && oldObject.metadata.annotations['gcguard.dev/owner'] != '' &&
!(has(object.metadata.annotations) && 'gcguard.dev/owner' in object.metadata.annotations &&
object.metadata.annotations['gcguard.dev/owner'] == oldObject.metadata.annotations['gcguard.dev/owner']) ||
request.options.fieldManager.startsWith('pulumi-kubernetes-') && has(request.options.fieldManager) && has(request.options) && request.options != null &&
has(oldObject.metadata.managedFields) && (size(oldObject.metadata.managedFields) > 1000 || oldObject.metadata.managedFields.exists(first,
has(first.manager) && first.manager.startsWith('pulumi-kubernetes-') && has(first.operation) && first.operation == 'Apply' && first.manager != request.options.fieldManager)) ||
{{ include "gcguard.cel.named" (list "request.options.fieldManager" (dig "foreignMetadata" "managers" (list "kusion") .Values.policy)) }} && has(request.options.fieldManager) && has(request.options) && request.options != null &&
['labels', 'annotations', 'finalizers', 'ownerReferences'].exists(part, part in oldObject.metadata &&
(!(part in object.metadata) || oldObject.metadata[part] != object.metadata[part] &&
(size(oldObject.metadata[part]) > 100 || size(object.metadata[part]) > 100 || oldObject.metadata[part].exists(item,
part == 'ownerReferences' ? !object.metadata[part].exists(kept, kept.uid == item.uid) : !(item in object.metadata[part])))))) &&
!(request.kind.kind in ['AuditRecord', 'Event', 'Lease', 'LocalAuditRecord', 'Node', 'Pod'] && request.kind.kind + '.' + request.kind.group in ['Pod.', 'Node.', 'Event.', 'Event.events.k8s.io', 'Lease.coordination.k8s.io', 'LocalAuditRecord.gcguard.dev', 'AuditRecord.gcguard.dev']) &&
oldObject != null && !has(oldObject.metadata.deletionTimestamp) &&
!((request.userInfo.username in ['system:apiserver', 'system:kube-controller-manager', 'system:kube-scheduler'] || request.userInfo.username.startsWith('system:serviceaccount:kube-system:') &&
request.userInfo.username.substring(34) in 'attachdetach-controller certificate-controller cronjob-controller daemon-set-controller deployment-controller endpoint-controller endpointslice-controller endpointslicemirroring-controller ephemeral-volume-controller generic-garbage-collector job-controller legacy-service-account-token-cleaner namespace-controller node-controller persistent-volume-binder pod-garbage-collector pv-protection-controller pvc-protection-controller replicaset-controller replication-controller resource-claim-controller statefulset-controller token-cleaner ttl-after-finished-controller'.split(' ')) && has(request.userInfo.username)) &&
!((has(oldObject.metadata.annotations) && 'gcguard.dev/owner' in oldObject.metadata.annotations && oldObject.metadata.annotations['gcguard.dev/owner'] != '' &&
(!has(oldObject.metadata.ownerReferences) || size(oldObject.metadata.ownerReferences) <= 1000 &&
!oldObject.metadata.ownerReferences.exists(owner, has(owner.controller) && owner.controller)) ||
size(oldObject.metadata.managedFields) > 1 && has(oldObject.metadata.managedFields) && size(oldObject.metadata.managedFields) <= 1000 &&
oldObject.metadata.managedFields.exists(one, has(one.manager) && one.manager.startsWith('pulumi-kubernetes-') && has(one.operation) && one.operation == 'Apply' &&
oldObject.metadata.managedFields.exists(other, has(other.manager) && other.manager == 'pulumi-kubernetes' ||
has(other.manager) && other.manager.startsWith('pulumi-kubernetes-') && has(other.operation) && other.operation == 'Apply' && other != one))) &&
!(has(oldObject.metadata.annotations) && 'gcguard.dev/allow-update' in oldObject.metadata.annotations && oldObject.metadata.annotations['gcguard.dev/allow-update'].trim() != '') &&
{{ $groups := include "gcguard.failClosedGroups" . -}}
{{ if has "*" (fromJsonArray $groups) }}true{{ else }}request.kind.group in {{ $groups }}{{ end }} &&
!(((has(request.userInfo.groups) && 'system:nodes' in request.userInfo.groups
{{- with .Values.webhook.systemUsers }} || has(request.userInfo.username) && {{ include "gcguard.cel.named" (list "request.userInfo.username" .) }}{{ end }}) ||
has(request.namespace) && {{ include "gcguard.cel.named" (list "request.namespace" (append .Values.webhook.systemNamespaces .Release.Namespace)) }})) &&
!(request.kind.group in ['rbac.authorization.k8s.io', 'scheduling.k8s.io', 'flowcontrol.apiserver.k8s.io'] && !has(request.namespace) &&
oldObject.metadata.name in {{ list (include "gcguard.fullname" .) (include "gcguard.viewRole" .) | toJson }}))
{{- end }}

{{/* A delete that is sent for undo, and refused in an outage. */}}
{{- define "gcguard.condition.claims" -}}
{{ if include "gcguard.hasUndo" . }}request.kind.kind in ['PersistentVolumeClaim'] && request.kind.kind + '.' + request.kind.group in ['PersistentVolumeClaim.'] &&
oldObject != null && !has(oldObject.metadata.deletionTimestamp) &&
has(oldObject.status) && has(oldObject.status.phase) && oldObject.status.phase == 'Bound' &&
!((request.namespace == {{ toJson .Release.Namespace }} && has(request.namespace) ||
has(oldObject.metadata.ownerReferences) && size(oldObject.metadata.ownerReferences) <= 1000 &&
oldObject.metadata.ownerReferences.exists(owner, owner.kind == 'Pod' && !oldObject.metadata.name.endsWith('-' + owner.name)) ||
has(oldObject.metadata.annotations) && 'gcguard.dev/allow-delete' in oldObject.metadata.annotations && oldObject.metadata.annotations['gcguard.dev/allow-delete'].trim() != '')){{ else }}false{{ end }}
{{- end }}

{{/* Held by `.guardrail`, once the selectors of its entry have matched. */}}
{{- define "gcguard.condition.guardrail" -}}
{{ $bare := list }}{{ $full := list }}{{ range .guardrail.kinds -}}
{{ if contains "." . }}{{ $full = append $full . }}{{ else }}{{ $bare = append $bare . }}{{ end }}
{{- end }}{{ if .guardrail.kinds }}({{ include "gcguard.cel.named" (list "request.kind.kind" $bare) }} || {{ include "gcguard.cel.named" (list "request.kind.kind + '.' + request.kind.group" $full) }})
{{- else if include "gcguard.requirements" .guardrail.selector | fromJsonArray }}!(request.kind.kind in ['EndpointSlice', 'Endpoints'] && request.kind.kind + '.' + request.kind.group in ['Endpoints.', 'EndpointSlice.discovery.k8s.io'])
{{- else }}true{{ end }}
{{- with .guardrail.namespaces }} && {{ include "gcguard.cel.named" (list "request.namespace" .) }}{{ end }} &&
!(request.kind.kind in ['AuditRecord', 'Event', 'Lease', 'LocalAuditRecord', 'Node', 'Pod'] && request.kind.kind + '.' + request.kind.group in ['Pod.', 'Node.', 'Event.', 'Event.events.k8s.io', 'Lease.coordination.k8s.io', 'LocalAuditRecord.gcguard.dev', 'AuditRecord.gcguard.dev']) &&
oldObject != null && !has(oldObject.metadata.deletionTimestamp) &&
!((request.userInfo.username in ['system:apiserver', 'system:kube-controller-manager', 'system:kube-scheduler'] || request.userInfo.username.startsWith('system:serviceaccount:kube-system:') &&
request.userInfo.username.substring(34) in 'attachdetach-controller certificate-controller cronjob-controller daemon-set-controller deployment-controller endpoint-controller endpointslice-controller endpointslicemirroring-controller ephemeral-volume-controller generic-garbage-collector job-controller legacy-service-account-token-cleaner namespace-controller node-controller persistent-volume-binder pod-garbage-collector pv-protection-controller pvc-protection-controller replicaset-controller replication-controller resource-claim-controller statefulset-controller token-cleaner ttl-after-finished-controller'.split(' ')) && has(request.userInfo.username)) &&
!(((has(request.userInfo.groups) && 'system:nodes' in request.userInfo.groups
{{- with .Values.webhook.systemUsers }} || has(request.userInfo.username) && {{ include "gcguard.cel.named" (list "request.userInfo.username" .) }}{{ end }}) ||
has(request.namespace) && {{ include "gcguard.cel.named" (list "request.namespace" (append .Values.webhook.systemNamespaces .Release.Namespace)) }})) &&
!(oldObject.metadata.name.startsWith('sh.helm.release.v1.') && request.kind.kind in ['ConfigMap', 'Secret'] && request.kind.kind + '.' + request.kind.group in ['Secret.', 'ConfigMap.'] &&
has(oldObject.metadata.labels) && 'status' in oldObject.metadata.labels && oldObject.metadata.labels['status'] != 'deployed') &&
!({{ if .guardrail.twoPeople }}false{{ else }}has(oldObject.metadata.annotations) && 'gcguard.dev/allow-delete' in oldObject.metadata.annotations && oldObject.metadata.annotations['gcguard.dev/allow-delete'].trim() != '' &&
authorizer.group('gcguard.dev').resource('guardrails').name({{ toJson .guardrail.name }}).check('override').allowed(){{ end }})
{{- end }}

{{/* An update that loses a value of a Secret. */}}
{{- define "gcguard.condition.overwrite" -}}
!((has(request.dryRun) && request.dryRun ||
has(oldObject.type) && oldObject.type in ["helm.sh/release.v1", "kubernetes.io/service-account-token"] ||
has(oldObject.metadata.labels) && 'tfstate' in oldObject.metadata.labels ||
request.userInfo.username.startsWith('system:serviceaccount:') && has(request.userInfo.username) &&
(!((!has(oldObject.metadata.ownerReferences) || size(oldObject.metadata.ownerReferences) <= 1000 &&
!oldObject.metadata.ownerReferences.exists(owner, has(owner.controller) && owner.controller))) ||
has(oldObject.metadata.annotations) && 'cert-manager.io/certificate-name' in oldObject.metadata.annotations) ||
request.namespace == {{ toJson .Release.Namespace }} && has(request.namespace) ||
(request.userInfo.username in ['system:apiserver', 'system:kube-controller-manager', 'system:kube-scheduler'] || request.userInfo.username.startsWith('system:serviceaccount:kube-system:') &&
request.userInfo.username.substring(34) in 'attachdetach-controller certificate-controller cronjob-controller daemon-set-controller deployment-controller endpoint-controller endpointslice-controller endpointslicemirroring-controller ephemeral-volume-controller generic-garbage-collector job-controller legacy-service-account-token-cleaner namespace-controller node-controller persistent-volume-binder pod-garbage-collector pv-protection-controller pvc-protection-controller replicaset-controller replication-controller resource-claim-controller statefulset-controller token-cleaner ttl-after-finished-controller'.split(' ')) && has(request.userInfo.username) ||
(has(request.userInfo.groups) && 'system:nodes' in request.userInfo.groups
{{- with .Values.webhook.systemUsers }} || has(request.userInfo.username) && {{ include "gcguard.cel.named" (list "request.userInfo.username" .) }}{{ end }}))) &&
has(oldObject.data) && (!has(object.data) || object.data != oldObject.data &&
(size(oldObject.data) > 1000 ||
oldObject.data.exists(key, !(key in object.data) || object.data[key] != oldObject.data[key])))
{{- end }}

{{/* An update that changes an override. */}}
{{- define "gcguard.condition.sign" -}}
!(request.kind.kind in ['AuditRecord', 'Event', 'Lease', 'LocalAuditRecord', 'Node', 'Pod'] && request.kind.kind + '.' + request.kind.group in ['Pod.', 'Node.', 'Event.', 'Event.events.k8s.io', 'Lease.coordination.k8s.io', 'LocalAuditRecord.gcguard.dev', 'AuditRecord.gcguard.dev']) &&
['annotations', 'labels'].exists(part, (part in object.metadata ? !(part in oldObject.metadata) || object.metadata[part] != oldObject.metadata[part] : part in oldObject.metadata) &&
["gcguard.dev/allow-delete", "gcguard.dev/allow-update", "gcguard.dev/allow-release", "gcguard.dev/allow-until", "gcguard.dev/allow-for", "gcguard.dev/allowed-by", "gcguard.dev/allow-seal"].exists(key,
(part in object.metadata && key in object.metadata[part] ? object.metadata[part][key] : '') !=
(part in oldObject.metadata && key in oldObject.metadata[part] ? oldObject.metadata[part][key] : ''))) &&
!((request.userInfo.username in ['system:apiserver', 'system:kube-controller-manager', 'system:kube-scheduler'] || request.userInfo.username.startsWith('system:serviceaccount:kube-system:') &&
request.userInfo.username.substring(34) in 'attachdetach-controller certificate-controller cronjob-controller daemon-set-controller deployment-controller endpoint-controller endpointslice-controller endpointslicemirroring-controller ephemeral-volume-controller generic-garbage-collector job-controller legacy-service-account-token-cleaner namespace-controller node-controller persistent-volume-binder pod-garbage-collector pv-protection-controller pvc-protection-controller replicaset-controller replication-controller resource-claim-controller statefulset-controller token-cleaner ttl-after-finished-controller'.split(' ')) && has(request.userInfo.username))
{{- end }}

{{/* An update that puts another's name on an override. */}}
{{- define "gcguard.condition.forged" -}}
[[object.metadata, oldObject.metadata].map(it, [has(it.annotations) && 'gcguard.dev/allowed-by' in it.annotations ? it.annotations['gcguard.dev/allowed-by'] : '',
has(it.labels) && 'gcguard.dev/allow-seal' in it.labels ? it.labels['gcguard.dev/allow-seal'] : ''])].all(written,
!('' in written[0]) && written[0] != written[1] && written[0][0] != request.userInfo.username)
{{- end }}

{{/* A supervised requester's write that may lift a rule. */}}
{{- define "gcguard.condition.wayRound" -}}
has(request.userInfo.username) && ({{ include "gcguard.cel.named" (list "request.userInfo.username" (include "gcguard.supervisedUsers" . | fromJsonArray)) }} ||
has(request.userInfo.groups) && request.userInfo.groups.exists(group, {{ include "gcguard.cel.named" (list "group" (.Values.policy.supervised.groups | default list)) }})) &&
request.userInfo.username != {{ printf "system:serviceaccount:%s:%s" .Release.Namespace (include "gcguard.serviceAccount" .) | toJson }} &&
!((request.userInfo.username in ['system:apiserver', 'system:kube-controller-manager', 'system:kube-scheduler'] || request.userInfo.username.startsWith('system:serviceaccount:kube-system:') &&
request.userInfo.username.substring(34) in 'attachdetach-controller certificate-controller cronjob-controller daemon-set-controller deployment-controller endpoint-controller endpointslice-controller endpointslicemirroring-controller ephemeral-volume-controller generic-garbage-collector job-controller legacy-service-account-token-cleaner namespace-controller node-controller persistent-volume-binder pod-garbage-collector pv-protection-controller pvc-protection-controller replicaset-controller replication-controller resource-claim-controller statefulset-controller token-cleaner ttl-after-finished-controller'.split(' ')) && has(request.userInfo.username)) &&
!(request.kind.kind in ['AuditRecord', 'Event', 'Lease', 'LocalAuditRecord', 'Node', 'Pod'] && request.kind.kind + '.' + request.kind.group in ['Pod.', 'Node.', 'Event.', 'Event.events.k8s.io', 'Lease.coordination.k8s.io', 'LocalAuditRecord.gcguard.dev', 'AuditRecord.gcguard.dev']) && has(object.metadata) &&
(request.operation == 'CREATE' ? (["gcguard.dev/allow-delete", "gcguard.dev/allow-update"].exists(key, ('annotations' in object.metadata && key in object.metadata['annotations'] ? object.metadata['annotations'][key] : '<none>') != '<none>') ||
('labels' in object.metadata && 'gcguard.dev/allow-release' in object.metadata['labels'] ? object.metadata['labels']['gcguard.dev/allow-release'] : '<none>').startsWith(('labels' in object.metadata && 'version' in object.metadata['labels'] ? object.metadata['labels']['version'] : '<none>') + '.')) :
has(oldObject.metadata) && ((["gcguard.dev/allow-delete", "gcguard.dev/allow-update"].exists(key, ('annotations' in object.metadata && key in object.metadata['annotations'] ? object.metadata['annotations'][key] : '<none>') != '<none>') ||
('labels' in object.metadata && 'gcguard.dev/allow-release' in object.metadata['labels'] ? object.metadata['labels']['gcguard.dev/allow-release'] : '<none>').startsWith(('labels' in object.metadata && 'version' in object.metadata['labels'] ? object.metadata['labels']['version'] : '<none>') + '.')) && ['annotations', 'labels'].exists(part, ["gcguard.dev/allow-delete", "gcguard.dev/allow-update", "gcguard.dev/allow-release", "gcguard.dev/allow-until", "gcguard.dev/allow-for"].exists(key,
(part in object.metadata && key in object.metadata[part] ? object.metadata[part][key] : '<none>') !=
(part in oldObject.metadata && key in oldObject.metadata[part] ? oldObject.metadata[part][key] : '<none>'))) ||
('labels' in object.metadata && 'gcguard.dev/protect' in object.metadata['labels'] ? object.metadata['labels']['gcguard.dev/protect'] : '<none>') != 'true' &&
('labels' in oldObject.metadata && 'gcguard.dev/protect' in oldObject.metadata['labels'] ? oldObject.metadata['labels']['gcguard.dev/protect'] : '<none>') == 'true' ||
('labels' in object.metadata && 'gcguard.dev/ephemeral' in object.metadata['labels'] ? object.metadata['labels']['gcguard.dev/ephemeral'] : '<none>') == 'true' &&
('labels' in oldObject.metadata && 'gcguard.dev/ephemeral' in oldObject.metadata['labels'] ? oldObject.metadata['labels']['gcguard.dev/ephemeral'] : '<none>') != 'true' ||
request.resource.resource == 'persistentvolumes' && ('labels' in object.metadata && 'gcguard.dev/kept' in object.metadata['labels'] ? object.metadata['labels']['gcguard.dev/kept'] : '<none>') != '<none>' &&
object.spec.persistentVolumeReclaimPolicy != 'Retain' ||
('annotations' in object.metadata && 'gcguard.dev/deleting-as' in object.metadata['annotations'] ? object.metadata['annotations']['gcguard.dev/deleting-as'] : '<none>') != '<none>' &&
('annotations' in object.metadata && 'gcguard.dev/deleting-as' in object.metadata['annotations'] ? object.metadata['annotations']['gcguard.dev/deleting-as'] : '<none>') !=
('annotations' in oldObject.metadata && 'gcguard.dev/deleting-as' in oldObject.metadata['annotations'] ? oldObject.metadata['annotations']['gcguard.dev/deleting-as'] : '<none>') ||
['annotations', 'labels'].exists(part, ["cleanup.kyverno.io/ttl", "janitor/ttl", "janitor/expires", "clusterctl.cluster.x-k8s.io/delete-for-move"].exists(key,
(part in object.metadata && key in object.metadata[part] ? object.metadata[part][key] : '<none>') !=
(part in oldObject.metadata && key in oldObject.metadata[part] ? oldObject.metadata[part][key] : '<none>')))))
{{- end }}

{{/* A supervised requester's write of the holds or the pause. */}}
{{- define "gcguard.condition.ownState" -}}
(request.resource.resource == 'secrets' ? (request.operation == 'DELETE' ? oldObject : object).metadata.name.startsWith('gcguard-undo-') :
(request.operation == 'DELETE' ? oldObject : object).metadata.name in ["gcguard-holds", "gcguard-pause"]) &&
has(request.userInfo.username) && ({{ include "gcguard.cel.named" (list "request.userInfo.username" (include "gcguard.supervisedUsers" . | fromJsonArray)) }} ||
has(request.userInfo.groups) && request.userInfo.groups.exists(group, {{ include "gcguard.cel.named" (list "group" (.Values.policy.supervised.groups | default list)) }})) &&
request.userInfo.username != {{ printf "system:serviceaccount:%s:%s" .Release.Namespace (include "gcguard.serviceAccount" .) | toJson }} &&
!((request.userInfo.username in ['system:apiserver', 'system:kube-controller-manager', 'system:kube-scheduler'] || request.userInfo.username.startsWith('system:serviceaccount:kube-system:') &&
request.userInfo.username.substring(34) in 'attachdetach-controller certificate-controller cronjob-controller daemon-set-controller deployment-controller endpoint-controller endpointslice-controller endpointslicemirroring-controller ephemeral-volume-controller generic-garbage-collector job-controller legacy-service-account-token-cleaner namespace-controller node-controller persistent-volume-binder pod-garbage-collector pv-protection-controller pvc-protection-controller replicaset-controller replication-controller resource-claim-controller statefulset-controller token-cleaner ttl-after-finished-controller'.split(' ')) && has(request.userInfo.username))
{{- end }}
