# The kinds whose delete destroys something that no manifest can make again. Each family has a scenario in tests/scenarios/data.
# Kinds are exact, because names mislead: most kinds that begin with Bucket are a bucket's settings.

- name: crossplane
  title: Crossplane
  source:
    - https://github.com/crossplane/crossplane-runtime/blob/v2.4.0/pkg/reconciler/managed/policies.go
    - https://github.com/crossplane/crossplane-runtime/blob/v2.4.0/pkg/reconciler/managed/reconciler.go
  proof: run
  kinds:
    a database:
      [Instance.rds.aws.upbound.io, Cluster.rds.aws.upbound.io, Cluster.docdb.aws.upbound.io, Cluster.neptune.aws.upbound.io,
       Cluster.dsql.aws.upbound.io, Cluster.redshift.aws.upbound.io, RedshiftServerlessNamespace.redshiftserverless.aws.upbound.io,
       Cluster.memorydb.aws.upbound.io, ReplicationGroup.elasticache.aws.upbound.io, Keyspace.keyspaces.aws.upbound.io,
       DatabaseInstance.sql.gcp.upbound.io, Database.sql.gcp.upbound.io, Cluster.alloydb.gcp.upbound.io, Instance.spanner.gcp.upbound.io,
       Database.spanner.gcp.upbound.io, Instance.bigtable.gcp.upbound.io, Dataset.bigquery.gcp.upbound.io,
       Database.firestore.gcp.upbound.io, Instance.redis.gcp.upbound.io, Cluster.redis.gcp.upbound.io,
       FlexibleServer.dbforpostgresql.azure.upbound.io, FlexibleServerDatabase.dbforpostgresql.azure.upbound.io,
       FlexibleServer.dbformysql.azure.upbound.io, FlexibleDatabase.dbformysql.azure.upbound.io, MSSQLServer.sql.azure.upbound.io,
       MSSQLDatabase.sql.azure.upbound.io, MSSQLManagedInstance.sql.azure.upbound.io, MSSQLManagedDatabase.sql.azure.upbound.io,
       Account.cosmosdb.azure.upbound.io, SQLDatabase.cosmosdb.azure.upbound.io, MongoDatabase.cosmosdb.azure.upbound.io,
       MongoCluster.cosmosdb.azure.upbound.io, RedisCache.cache.azure.upbound.io, Database.postgresql.sql.crossplane.io,
       Database.mysql.sql.crossplane.io, Database.mssql.sql.crossplane.io]
    a table:
      [Table.dynamodb.aws.upbound.io, Table.keyspaces.aws.upbound.io, Table.bigquery.gcp.upbound.io, Table.bigtable.gcp.upbound.io,
       SQLContainer.cosmosdb.azure.upbound.io, MongoCollection.cosmosdb.azure.upbound.io]
    a search index: [Domain.opensearch.aws.upbound.io, Domain.elasticsearch.aws.upbound.io, Collection.opensearchserverless.aws.upbound.io]
    a Kafka cluster: [Cluster.kafka.aws.upbound.io]
    a bucket:
      [Bucket.s3.aws.upbound.io, DirectoryBucket.s3.aws.upbound.io, Bucket.storage.gcp.upbound.io, Container.storage.azure.upbound.io,
       DataLakeGen2FileSystem.storage.azure.upbound.io]
    a storage account: [Account.storage.azure.upbound.io]
    a disk:
      [EBSVolume.ec2.aws.upbound.io, Disk.compute.gcp.upbound.io, RegionDisk.compute.gcp.upbound.io, ManagedDisk.compute.azure.upbound.io]
    a file system:
      [FileSystem.efs.aws.upbound.io, LustreFileSystem.fsx.aws.upbound.io, OntapFileSystem.fsx.aws.upbound.io,
       WindowsFileSystem.fsx.aws.upbound.io, Instance.filestore.gcp.upbound.io, Share.storage.azure.upbound.io,
       Volume.netapp.azure.upbound.io]
    a snapshot:
      [EBSSnapshot.ec2.aws.upbound.io, Snapshot.rds.aws.upbound.io, ClusterSnapshot.rds.aws.upbound.io, Snapshot.compute.gcp.upbound.io,
       Snapshot.compute.azure.upbound.io]
    a backup: [Backup.alloydb.gcp.upbound.io, Backup.filestore.gcp.upbound.io]
    a backup vault: [Vault.backup.aws.upbound.io, BackupVault.dataprotection.azure.upbound.io, Vault.recoveryservices.azure.upbound.io]
    a key: [Key.kms.aws.upbound.io, CryptoKey.kms.gcp.upbound.io, Key.keyvault.azure.upbound.io]
    a stored secret: [Secret.secretsmanager.aws.upbound.io, Secret.secretmanager.gcp.upbound.io]
    a key vault: [Vault.keyvault.azure.upbound.io]
    a user directory: [UserPool.cognitoidp.aws.upbound.io]
    a registry: [Repository.ecr.aws.upbound.io, RegistryRepository.artifact.gcp.upbound.io, Registry.containerregistry.azure.upbound.io]
    a DNS zone:
      [Zone.route53.aws.upbound.io, ManagedZone.dns.gcp.upbound.io, DNSZone.network.azure.upbound.io,
       PrivateDNSZone.network.azure.upbound.io]
    a cluster: [Cluster.eks.aws.upbound.io, Cluster.container.gcp.upbound.io, KubernetesCluster.containerservice.azure.upbound.io]
    a cloud project: [Project.cloudplatform.gcp.upbound.io]
    a resource group: [ResourceGroup.azure.upbound.io]
  copies: [a snapshot, a backup]
  data:
    finalizer: finalizer.managedresource.crossplane.io
    when:
      # It was asked for, but the cloud never gave it a name.
      - &never-created
        if:
          - {annotation: crossplane.io/external-create-pending}
          - {annotation: crossplane.io/external-name, absent: true}
          - {field: status.atProvider.id, absent: true}
        then: absent
      # A read replica and a view have no data of their own.
      - &aws-replica {if: [{field: status.atProvider.replicateSourceDb}], then: absent}
      - &gcp-replica {if: [{field: status.atProvider.instanceType, is: READ_REPLICA_INSTANCE}], then: absent}
      - &gcp-view {if: [{field: status.atProvider.type, is: VIEW}], then: absent}
      # The provider or the cloud refuses. A protection counts once it is both asked for and observed.
      - &protected
        if: [{field: spec.forProvider.deletionProtection, is: "true"}, {field: status.atProvider.deletionProtection, is: "true"}]
        then: kept
      - &protection-enabled
        if:
          - {field: spec.forProvider.deletionProtectionEnabled, is: "true"}
          - {field: status.atProvider.deletionProtectionEnabled, is: "true"}
        then: kept
      - &gcp-abandoned {if: [{field: spec.forProvider.deletionPolicy, is: ABANDON}], then: kept}
      - &gcp-prevented {if: [{field: spec.forProvider.deletionPolicy, is: PREVENT}], then: kept}
      # A list that names Delete counts over Orphan. Crossplane takes only some lists, and the patch must not let it write where it did not.
      - &deletes-and-updates
        if: [{field: spec.managementPolicies, is: Delete}, {field: spec.managementPolicies, is: Update}]
        then: destroyed
        keep: {spec: {managementPolicies: [Observe, Create, Update, LateInitialize]}}
      - &deletes {if: [{field: spec.managementPolicies, is: Delete}], then: destroyed, keep: {spec: {managementPolicies: [Observe]}}}
      - {if: [{field: spec.deletionPolicy, is: Orphan}], then: kept}
      # An empty list only pauses it, so the delete would wait and then destroy.
      - &does-all {if: [{field: spec.managementPolicies, is: "*"}], then: destroyed}
      - &never-deletes {if: [{field: spec.managementPolicies}], then: kept}
    keep: {spec: {deletionPolicy: Orphan}}
    identity: [{annotation: crossplane.io/external-name}]

# As above, but these have no deletionPolicy.
- name: crossplane-namespaced
  title: Crossplane, namespaced
  source:
    - https://github.com/crossplane/crossplane-runtime/blob/v2.4.0/pkg/reconciler/managed/policies.go
  proof: run
  kinds:
    a database:
      [Instance.rds.aws.m.upbound.io, Cluster.rds.aws.m.upbound.io, Cluster.docdb.aws.m.upbound.io, Cluster.neptune.aws.m.upbound.io,
       Cluster.dsql.aws.m.upbound.io, Cluster.redshift.aws.m.upbound.io, RedshiftServerlessNamespace.redshiftserverless.aws.m.upbound.io,
       Cluster.memorydb.aws.m.upbound.io, ReplicationGroup.elasticache.aws.m.upbound.io, Keyspace.keyspaces.aws.m.upbound.io,
       DatabaseInstance.sql.gcp.m.upbound.io, Database.sql.gcp.m.upbound.io, Cluster.alloydb.gcp.m.upbound.io,
       Instance.spanner.gcp.m.upbound.io, Database.spanner.gcp.m.upbound.io, Instance.bigtable.gcp.m.upbound.io,
       Dataset.bigquery.gcp.m.upbound.io, Database.firestore.gcp.m.upbound.io, Instance.redis.gcp.m.upbound.io,
       Cluster.redis.gcp.m.upbound.io, FlexibleServer.dbforpostgresql.azure.m.upbound.io,
       FlexibleServerDatabase.dbforpostgresql.azure.m.upbound.io, FlexibleServer.dbformysql.azure.m.upbound.io,
       FlexibleDatabase.dbformysql.azure.m.upbound.io, MSSQLServer.sql.azure.m.upbound.io, MSSQLDatabase.sql.azure.m.upbound.io,
       MSSQLManagedInstance.sql.azure.m.upbound.io, MSSQLManagedDatabase.sql.azure.m.upbound.io, Account.cosmosdb.azure.m.upbound.io,
       SQLDatabase.cosmosdb.azure.m.upbound.io, MongoDatabase.cosmosdb.azure.m.upbound.io, MongoCluster.cosmosdb.azure.m.upbound.io,
       RedisCache.cache.azure.m.upbound.io, Database.postgresql.sql.m.crossplane.io, Database.mysql.sql.m.crossplane.io,
       Database.mssql.sql.m.crossplane.io]
    a table:
      [Table.dynamodb.aws.m.upbound.io, Table.keyspaces.aws.m.upbound.io, Table.bigquery.gcp.m.upbound.io, Table.bigtable.gcp.m.upbound.io,
       SQLContainer.cosmosdb.azure.m.upbound.io, MongoCollection.cosmosdb.azure.m.upbound.io]
    a search index:
      [Domain.opensearch.aws.m.upbound.io, Domain.elasticsearch.aws.m.upbound.io, Collection.opensearchserverless.aws.m.upbound.io]
    a Kafka cluster: [Cluster.kafka.aws.m.upbound.io]
    a bucket:
      [Bucket.s3.aws.m.upbound.io, DirectoryBucket.s3.aws.m.upbound.io, Bucket.storage.gcp.m.upbound.io,
       Container.storage.azure.m.upbound.io, DataLakeGen2FileSystem.storage.azure.m.upbound.io]
    a storage account: [Account.storage.azure.m.upbound.io]
    a disk:
      [EBSVolume.ec2.aws.m.upbound.io, Disk.compute.gcp.m.upbound.io, RegionDisk.compute.gcp.m.upbound.io,
       ManagedDisk.compute.azure.m.upbound.io]
    a file system:
      [FileSystem.efs.aws.m.upbound.io, LustreFileSystem.fsx.aws.m.upbound.io, OntapFileSystem.fsx.aws.m.upbound.io,
       WindowsFileSystem.fsx.aws.m.upbound.io, Instance.filestore.gcp.m.upbound.io, Share.storage.azure.m.upbound.io,
       Volume.netapp.azure.m.upbound.io]
    a snapshot:
      [EBSSnapshot.ec2.aws.m.upbound.io, Snapshot.rds.aws.m.upbound.io, ClusterSnapshot.rds.aws.m.upbound.io,
       Snapshot.compute.gcp.m.upbound.io, Snapshot.compute.azure.m.upbound.io]
    a backup: [Backup.alloydb.gcp.m.upbound.io, Backup.filestore.gcp.m.upbound.io]
    a backup vault:
      [Vault.backup.aws.m.upbound.io, BackupVault.dataprotection.azure.m.upbound.io, Vault.recoveryservices.azure.m.upbound.io]
    a key: [Key.kms.aws.m.upbound.io, CryptoKey.kms.gcp.m.upbound.io, Key.keyvault.azure.m.upbound.io]
    a stored secret: [Secret.secretsmanager.aws.m.upbound.io, Secret.secretmanager.gcp.m.upbound.io]
    a key vault: [Vault.keyvault.azure.m.upbound.io]
    a user directory: [UserPool.cognitoidp.aws.m.upbound.io]
    a registry:
      [Repository.ecr.aws.m.upbound.io, RegistryRepository.artifact.gcp.m.upbound.io, Registry.containerregistry.azure.m.upbound.io]
    a DNS zone:
      [Zone.route53.aws.m.upbound.io, ManagedZone.dns.gcp.m.upbound.io, DNSZone.network.azure.m.upbound.io,
       PrivateDNSZone.network.azure.m.upbound.io]
    a cluster: [Cluster.eks.aws.m.upbound.io, Cluster.container.gcp.m.upbound.io, KubernetesCluster.containerservice.azure.m.upbound.io]
    a cloud project: [Project.cloudplatform.gcp.m.upbound.io]
    a resource group: [ResourceGroup.azure.m.upbound.io]
  copies: [a snapshot, a backup]
  data:
    finalizer: finalizer.managedresource.crossplane.io
    when:
      - *never-created
      - *aws-replica
      - *gcp-replica
      - *gcp-view
      - *protected
      - *protection-enabled
      - *gcp-abandoned
      - *gcp-prevented
      - *deletes-and-updates
      - *deletes
      - *does-all
      - *never-deletes
    keep: {spec: {managementPolicies: [Observe, Create, Update, LateInitialize]}}
    identity: [{annotation: crossplane.io/external-name}]

- name: ack
  title: AWS Controllers for Kubernetes
  source:
    - https://github.com/aws-controllers-k8s/runtime/blob/v0.61.0/pkg/runtime/reconciler.go
    - https://github.com/aws-controllers-k8s/runtime/blob/v0.61.0/pkg/runtime/util.go
  proof: read
  kinds:
    a database:
      [DBInstance.rds.services.k8s.aws, DBCluster.rds.services.k8s.aws, DBCluster.documentdb.services.k8s.aws,
       Cluster.memorydb.services.k8s.aws, ReplicationGroup.elasticache.services.k8s.aws, Keyspace.keyspaces.services.k8s.aws]
    a table: [Table.dynamodb.services.k8s.aws, Table.keyspaces.services.k8s.aws]
    a search index: [Domain.opensearchservice.services.k8s.aws]
    a bucket: [Bucket.s3.services.k8s.aws]
    a snapshot:
      [DBSnapshot.rds.services.k8s.aws, DBClusterSnapshot.rds.services.k8s.aws, Snapshot.memorydb.services.k8s.aws,
       Snapshot.elasticache.services.k8s.aws]
    a backup vault: [BackupVault.backup.services.k8s.aws]
    a registry: [Repository.ecr.services.k8s.aws]
    a cluster: [Cluster.eks.services.k8s.aws]
  copies: [a snapshot]
  data:
    finalizer: finalizers.GROUP/*
    when: &ack-clauses
      # An instance of an Aurora cluster, and a read replica, have no data of their own.
      - {if: [{field: spec.dbInstanceIdentifier}, {field: spec.dbClusterIdentifier}], then: absent}
      - {if: [{field: status.readReplicaSourceDBInstanceIdentifier}], then: absent}
      - {if: [{field: spec.deletionProtection, is: "true"}], then: kept}
      - {if: [{field: spec.deletionProtectionEnabled, is: "true"}], then: kept}
      - {if: [{annotation: services.k8s.aws/read-only, is: "true"}], then: kept}
      # Any policy but `delete` keeps, and the object's counts over its Namespace's.
      - {if: [{annotation: services.k8s.aws/deletion-policy, is: delete}], then: destroyed}
      - {if: [{annotation: services.k8s.aws/deletion-policy}], then: kept}
      - {if: [{namespaceAnnotation: GROUP/deletion-policy, is: delete}], then: destroyed}
      - {if: [{namespaceAnnotation: GROUP/deletion-policy}], then: kept}
    keep: &ack-retain {metadata: {annotations: {services.k8s.aws/deletion-policy: retain}}}
    identity: [{field: status.ackResourceMetadata.arn}]
    # ACK adopts nothing for an object that says it has adopted already.
    adopt: {metadata: {annotations: {services.k8s.aws/adoption-policy: adopt-or-create, services.k8s.aws/adopted: null}}}

# ACK finds these by an ID in their status, so `adopt-or-create` would make a second one. With `adopt` it waits until the annotation
# services.k8s.aws/adoption-fields gives the ID.
- name: ack-generated-ids
  title: AWS Controllers for Kubernetes, where AWS chooses the ID
  source:
    - https://github.com/aws-controllers-k8s/runtime/blob/v0.61.0/pkg/runtime/reconciler.go
  proof: read
  kinds:
    a database: [Cluster.dsql.services.k8s.aws]
    a Kafka cluster: [Cluster.kafka.services.k8s.aws]
    a file system: [FileSystem.efs.services.k8s.aws]
    a backup: [Backup.dynamodb.services.k8s.aws]
    a key: [Key.kms.services.k8s.aws]
    a stored secret: [Secret.secretsmanager.services.k8s.aws]
    a user directory: [UserPool.cognitoidentityprovider.services.k8s.aws]
    a DNS zone: [HostedZone.route53.services.k8s.aws]
  copies: [a backup]
  data:
    finalizer: finalizers.GROUP/*
    when: *ack-clauses
    keep: *ack-retain
    identity: [{field: status.ackResourceMetadata.arn}, {field: status.id}]
    adopt: {metadata: {annotations: {services.k8s.aws/adoption-policy: adopt, services.k8s.aws/adopted: null}}}

- name: config-connector
  title: Config Connector
  source:
    - https://github.com/GoogleCloudPlatform/k8s-config-connector/blob/v1.155.1/pkg/controller/tf/controller.go
    - https://github.com/GoogleCloudPlatform/k8s-config-connector/blob/v1.155.1/pkg/controller/deletiondefender/controller.go
  proof: read
  kinds:
    a database:
      [SQLInstance.sql.cnrm.cloud.google.com, SQLDatabase.sql.cnrm.cloud.google.com, AlloyDBCluster.alloydb.cnrm.cloud.google.com,
       SpannerInstance.spanner.cnrm.cloud.google.com, SpannerDatabase.spanner.cnrm.cloud.google.com,
       BigtableInstance.bigtable.cnrm.cloud.google.com, BigQueryDataset.bigquery.cnrm.cloud.google.com,
       FirestoreDatabase.firestore.cnrm.cloud.google.com, RedisInstance.redis.cnrm.cloud.google.com,
       RedisCluster.redis.cnrm.cloud.google.com]
    a table: [BigQueryTable.bigquery.cnrm.cloud.google.com, BigtableTable.bigtable.cnrm.cloud.google.com]
    a Kafka cluster: [ManagedKafkaCluster.managedkafka.cnrm.cloud.google.com]
    a bucket: [StorageBucket.storage.cnrm.cloud.google.com]
    a disk: [ComputeDisk.compute.cnrm.cloud.google.com]
    a file system: [FilestoreInstance.filestore.cnrm.cloud.google.com]
    a snapshot: [ComputeSnapshot.compute.cnrm.cloud.google.com]
    a backup: [AlloyDBBackup.alloydb.cnrm.cloud.google.com, FilestoreBackup.filestore.cnrm.cloud.google.com]
    a backup vault: [BackupDRBackupVault.backupdr.cnrm.cloud.google.com]
    a key: [KMSCryptoKey.kms.cnrm.cloud.google.com]
    a stored secret: [SecretManagerSecret.secretmanager.cnrm.cloud.google.com]
    a registry: [ArtifactRegistryRepository.artifactregistry.cnrm.cloud.google.com]
    a DNS zone: [DNSManagedZone.dns.cnrm.cloud.google.com]
    a cluster: [ContainerCluster.container.cnrm.cloud.google.com]
    a cloud project: [Project.resourcemanager.cnrm.cloud.google.com]
  copies: [a snapshot, a backup]
  data:
    finalizer: cnrm.cloud.google.com/finalizer
    when:
      # A read replica and a view have no data of their own.
      - {if: [{field: status.instanceType, is: READ_REPLICA_INSTANCE}], then: absent}
      - {if: [{field: spec.view}], then: absent}
      - {if: [{annotation: cnrm.cloud.google.com/deletion-policy, is: abandon}], then: kept}
      - {if: [{field: spec.deletionPolicy, is: ABANDON}], then: kept}
      - {if: [{field: spec.settings.deletionProtectionEnabled, is: "true"}], then: kept}
    keep: {metadata: {annotations: {cnrm.cloud.google.com/deletion-policy: abandon}}}
    identity: [{field: spec.resourceID}]
    abandonedWithCrd: true

- name: azure-service-operator
  title: Azure Service Operator
  source:
    - https://github.com/Azure/azure-service-operator/blob/890006e43192850adf509413450f5403c849d811/v2/internal/reconcilers/generic/generic_reconciler.go
    - https://github.com/Azure/azure-service-operator/blob/c8df6ec0ed02c0ff816f7702595d4cee0db7323d/v2/internal/reconcilers/generic/generic_reconciler_test.go
  proof: read
  kinds:
    a database:
      [FlexibleServer.dbforpostgresql.azure.com, FlexibleServersDatabase.dbforpostgresql.azure.com, FlexibleServer.dbformysql.azure.com,
       FlexibleServersDatabase.dbformysql.azure.com, Server.sql.azure.com, ServersDatabase.sql.azure.com,
       DatabaseAccount.documentdb.azure.com, SqlDatabase.documentdb.azure.com, MongodbDatabase.documentdb.azure.com, Redis.cache.azure.com]
    a table: [SqlDatabaseContainer.documentdb.azure.com, MongodbDatabaseCollection.documentdb.azure.com]
    a storage account: [StorageAccount.storage.azure.com]
    a bucket: [StorageAccountsBlobServicesContainer.storage.azure.com]
    a disk: [Disk.compute.azure.com]
    a file system: [StorageAccountsFileServicesShare.storage.azure.com]
    a snapshot: [Snapshot.compute.azure.com]
    a backup vault: [BackupVault.dataprotection.azure.com]
    a key vault: [Vault.keyvault.azure.com]
    a registry: [Registry.containerregistry.azure.com]
    a DNS zone: [DnsZone.network.azure.com, PrivateDnsZone.network.azure.com]
    a cluster: [ManagedCluster.containerservice.azure.com]
    a resource group: [ResourceGroup.resources.azure.com]
  copies: [a snapshot]
  data:
    finalizer: serviceoperator.azure.com/finalizer
    when:
      - {if: [{annotation: serviceoperator.azure.com/reconcile-policy, is: detach-on-delete}], then: kept}
      - {if: [{annotation: serviceoperator.azure.com/reconcile-policy, is: skip}], then: kept}
      # The object's policy counts over its Namespace's.
      - {if: [{annotation: serviceoperator.azure.com/reconcile-policy}], then: destroyed}
      - {if: [{namespaceAnnotation: serviceoperator.azure.com/reconcile-policy, is: detach-on-delete}], then: kept}
      - {if: [{namespaceAnnotation: serviceoperator.azure.com/reconcile-policy, is: skip}], then: kept}
    keep: {metadata: {annotations: {serviceoperator.azure.com/reconcile-policy: detach-on-delete}}}
    identity: [{annotation: serviceoperator.azure.com/resource-id}]

# The state's Secret is not listed. It stays behind after a destroy, and only its contents say whether it is still of use.
- name: tofu-controller
  title: tofu-controller
  source:
    - https://github.com/flux-iac/tofu-controller/blob/v0.16.5/controllers/tf_controller_finalizer.go
  proof: read
  kinds:
    all that its module manages: [Terraform.infra.contrib.fluxcd.io]
  data:
    finalizer: finalizers.tf.contrib.fluxcd.io
    when:
      - {if: [{field: spec.destroyResourcesOnDeletion, is: "true"}], then: destroyed}
    otherwise: kept
    keep: {spec: {destroyResourcesOnDeletion: false}}

- name: pulumi-operator
  title: Pulumi Kubernetes Operator
  source:
    - https://github.com/pulumi/pulumi-kubernetes-operator/blob/v2.9.0/operator/internal/controller/pulumi/stack_controller.go
  proof: read
  kinds:
    all that its stack manages: [Stack.pulumi.com]
  data:
    finalizer: finalizer.stack.pulumi.com
    when:
      - {if: [{field: spec.preview, is: "true"}], then: kept}
      - {if: [{field: spec.destroyOnFinalize, is: "true"}], then: destroyed}
    otherwise: kept
    keep: {spec: {destroyOnFinalize: false}}
    identity: [{field: spec.stack}]

- name: volume-snapshots
  title: Volume snapshots
  source:
    - https://github.com/kubernetes-csi/external-snapshotter/blob/v8.6.0/pkg/sidecar-controller/snapshot_controller.go
    - https://github.com/backube/volsync/blob/v0.16.0/internal/controller/utils/cleanup.go
    - https://github.com/kubevirt/containerized-data-importer/blob/v1.66.0/pkg/controller/clone/snapshot.go
    - https://github.com/vmware-tanzu/velero/blob/v1.18.1/pkg/exposer/csi_snapshot.go
  proof: run
  kinds:
    a snapshot: [VolumeSnapshot.snapshot.storage.k8s.io]
  data:
    via: {kind: VolumeSnapshotContent.snapshot.storage.k8s.io, name: {field: status.boundVolumeSnapshotContentName}}
    when:
      - {if: [{field: spec.deletionPolicy, is: Retain}], then: kept}
      # A member of a group goes only with the group.
      - {if: [{field: status.volumeGroupSnapshotHandle}], then: kept}
      - {if: [{field: status.snapshotHandle, absent: true}, {field: spec.source.snapshotHandle, absent: true}], then: absent}
    keep: {spec: {deletionPolicy: Retain}}
    identity: [{field: status.snapshotHandle}]
    copyOf: {field: spec.source.persistentVolumeClaimName}
    original: PersistentVolumeClaim
    routine:
      # What VolSync copies from, and an image of a destination that a newer one has replaced.
      - {declares: scratch, labels: {volsync.backube/cleanup: "*"}}
      # CDI's source of a clone, and a boot image that it imports on a schedule.
      - {declares: scratch, name: tmp-snapshot-*, labels: {cdi.kubevirt.io/OwnedByUID: "*"}}
      - {declares: scratch, labels: {cdi.kubevirt.io/dataImportCron: "*"}, account: cdi-sa}
      # Velero's data mover reads from a snapshot that has neither a label nor a claim.
      - {declares: retirement, account: "*velero*"}
      # KubeVirt passes on the delete of a VirtualMachineSnapshot.
      - {declares: retirement, account: kubevirt-controller}

# A bound content waits for its VolumeSnapshot, whose delete is the one to judge.
- name: unbound-snapshot-contents
  title: Volume snapshots that were imported, and are not bound
  source:
    - https://github.com/kubernetes-csi/external-snapshotter/blob/v8.6.0/pkg/sidecar-controller/snapshot_controller.go
  proof: read
  kinds:
    a snapshot: [VolumeSnapshotContent.snapshot.storage.k8s.io]
  data:
    when:
      - {if: [{field: spec.volumeSnapshotRef.uid}], then: absent}
      - {if: [{field: spec.source.snapshotHandle, absent: true}], then: absent}
      - {if: [{field: spec.deletionPolicy, is: Retain}], then: kept}
    keep: {spec: {deletionPolicy: Retain}}
    # A backup tool makes such a content in order to delete an expired snapshot. It names no volume, and so passes while it is young.
    copyOf: {field: spec.source.volumeHandle}
    original: PersistentVolume

- name: volume-group-snapshots
  title: Volume group snapshots
  source:
    - https://github.com/kubernetes-csi/external-snapshotter/blob/v8.6.0/pkg/common-controller/groupsnapshot_controller_helper.go
  proof: read
  kinds:
    a group of snapshots: [VolumeGroupSnapshot.groupsnapshot.storage.k8s.io]
  data:
    via: {kind: VolumeGroupSnapshotContent.groupsnapshot.storage.k8s.io, name: {field: status.boundVolumeGroupSnapshotContentName}}
    when:
      - {if: [{field: spec.deletionPolicy, is: Retain}], then: kept}
      - {if: [{field: status.volumeGroupSnapshotHandle, absent: true}, {field: spec.source.groupSnapshotHandles, absent: true}], then: absent}
    keep: {spec: {deletionPolicy: Retain}}
    identity: [{field: status.volumeGroupSnapshotHandle}]
    # A group picks its claims by a selector, so its class is the nearest thing to a name for its series.
    copyOf: {field: spec.volumeGroupSnapshotClassName}
    routine:
      - {declares: retirement, account: "*velero*"}

# A bucket that its StorageClass names is never deleted, but neither object shows that. Such a claim is refused until it says Retain.
- name: object-bucket-claims
  title: Object bucket claims
  source:
    - https://github.com/kube-object-storage/lib-bucket-provisioner/blob/5164e374648929412a95b1072274747a7efb13a1/pkg/provisioner/controller.go
  proof: read
  kinds:
    a bucket: [ObjectBucketClaim.objectbucket.io]
  data:
    finalizer: objectbucket.io/finalizer
    via: {kind: ObjectBucket.objectbucket.io, name: {field: spec.objectBucketName}}
    when:
      - {if: [{field: spec.reclaimPolicy, is: Delete}], then: destroyed}
    otherwise: kept
    keep: {spec: {reclaimPolicy: Retain}}
    identity: [{field: spec.endpoint.bucketName}]

- name: cosi-claims
  title: COSI bucket claims
  source:
    - https://github.com/kubernetes-sigs/container-object-storage-interface/blob/v0.2.2/controller/pkg/bucketclaim/bucketclaim.go
  proof: read
  kinds:
    a bucket: [BucketClaim.objectstorage.k8s.io]
  data:
    via: {kind: Bucket.objectstorage.k8s.io, name: {field: status.bucketName}}
    when: &cosi-clauses
      - {if: [{field: status.bucketID, absent: true}, {field: spec.existingBucketID, absent: true}], then: absent}
      - {if: [{field: spec.deletionPolicy, is: Delete}], then: destroyed}
    otherwise: kept
    keep: {spec: {deletionPolicy: Retain}}
    identity: [{field: status.bucketID}]

- name: cosi-buckets
  title: COSI buckets
  source:
    - https://github.com/kubernetes-sigs/container-object-storage-interface/blob/v0.2.2/sidecar/pkg/bucket/bucket_controller.go
  proof: read
  kinds:
    a bucket: [Bucket.objectstorage.k8s.io]
  data:
    when: *cosi-clauses
    otherwise: kept
    keep: {spec: {deletionPolicy: Retain}}
    identity: [{field: status.bucketID}]
    routine:
      # The controller passes on the delete of the claim, which is not the Bucket's owner.
      - {declares: retirement, account: "*object*storage-controller*"}

# Rook waits for a file system's subvolumes to go, but does not look at the files outside them.
- name: rook-file-systems
  title: Rook file systems
  source:
    - https://github.com/rook/rook/blob/v1.20.6/pkg/operator/ceph/file/filesystem.go
    - https://github.com/rook/rook/blob/v1.20.6/pkg/operator/ceph/file/controller.go
  proof: read
  kinds:
    a file system: [CephFilesystem.ceph.rook.io]
  data:
    finalizer: cephfilesystem.ceph.rook.io
    when:
      - {if: [{field: spec.preserveFilesystemOnDelete, is: "true"}], then: kept}
      - {if: [{field: spec.preservePoolsOnDelete, is: "true"}], then: kept}
      # Rook did not make it.
      - {if: [{field: spec.dataPools, absent: true}], then: kept}
    keep: {spec: {preserveFilesystemOnDelete: true}}

# Rook deletes these only once they are empty, unless it is forced. A CephObjectStore is not listed: it waits for its buckets, and
# cannot be forced.
- name: rook-pools
  title: Rook pools
  source:
    - https://github.com/rook/rook/blob/v1.20.6/pkg/operator/ceph/pool/controller.go
    - https://github.com/rook/rook/blob/v1.20.6/pkg/operator/ceph/object/dependents.go
  proof: read
  kinds:
    a pool's volumes: [CephBlockPool.ceph.rook.io, CephBlockPoolRadosNamespace.ceph.rook.io, CephFilesystemSubVolumeGroup.ceph.rook.io]
  data:
    finalizer: "*.ceph.rook.io"
    when:
      - {if: [{annotation: rook.io/force-deletion, is: "true"}], then: destroyed}
    otherwise: kept
    keep: {metadata: {annotations: {rook.io/force-deletion: "false"}}}

- name: rook-clusters
  title: Rook clusters
  source:
    - https://github.com/rook/rook/blob/v1.20.6/pkg/operator/ceph/cluster/controller.go
  proof: read
  kinds:
    a Ceph cluster: [CephCluster.ceph.rook.io]
  data:
    finalizer: cephcluster.ceph.rook.io
    when:
      - {if: [{field: spec.external.enable, is: "true"}], then: kept}
      - {if: [{field: spec.cleanupPolicy.confirmation, is: yes-really-destroy-data}], then: destroyed}
    otherwise: kept
    keep: {spec: {cleanupPolicy: {confirmation: ""}}}

# Nothing keeps a Volume: it takes its PersistentVolume along, even one that says Retain.
- name: longhorn-volumes
  title: Longhorn volumes
  source:
    - https://github.com/longhorn/longhorn-manager/blob/v1.12.1/controller/volume_controller.go
    - https://github.com/longhorn/longhorn-manager/blob/v1.12.1/csi/controller_server.go
  proof: read
  kinds:
    a volume: [Volume.longhorn.io]
  data:
    finalizer: longhorn.io
    routine:
      # The CSI plugin passes on the delete of a claim. The uninstaller has another account, and takes volumes that are in use too.
      - {declares: retirement, account: longhorn-service-account}

- name: longhorn-backups
  title: Longhorn backups
  source:
    - https://github.com/longhorn/longhorn-manager/blob/v1.12.1/controller/backup_controller.go
    - https://github.com/longhorn/longhorn-manager/blob/v1.12.1/controller/uninstall_controller.go
  proof: read
  kinds:
    a backup: [Backup.longhorn.io]
  data:
    finalizer: longhorn.io
    when:
      - &longhorn-object-only {if: [{label: longhorn.io/delete-custom-resource-only}], then: kept}
      - {if: [{field: status.state, is: Error}], then: absent}
      - {if: [{field: status.state, is: Pending}], then: absent}
      - {if: [{field: status.state, is: InProgress}], then: absent}
    keep: &longhorn-keep {metadata: {labels: {longhorn.io/delete-custom-resource-only: "true"}}}
    identity: [{field: status.url}]
    copyOf: {label: backup-volume}
    routine:
      # The uninstaller lets go of the backup target first, so the backups stay there.
      - &longhorn-uninstaller {declares: retirement, account: longhorn-uninstall-service-account}

# Longhorn keeps the backups when their BackupTarget is deleted. But that owns these, so a person's delete of it is refused too.
- name: longhorn-backup-volumes
  title: Longhorn backup volumes
  source:
    - https://github.com/longhorn/longhorn-manager/blob/v1.12.1/controller/backup_volume_controller.go
  proof: read
  kinds:
    every backup of a volume: [BackupVolume.longhorn.io]
  data:
    finalizer: longhorn.io
    when: [*longhorn-object-only]
    keep: *longhorn-keep
    copyOf: {field: metadata.name}
    routine: [*longhorn-uninstaller]

# No finalizer is named, because Strimzi can be told to use none, and then still deletes the topic.
- name: strimzi-topics
  title: Strimzi topics
  source:
    - https://github.com/strimzi/strimzi-kafka-operator/blob/1.2.0/topic-operator/src/main/java/io/strimzi/operator/topic/BatchingTopicController.java
  proof: read
  kinds:
    a Kafka topic: [KafkaTopic.kafka.strimzi.io]
  data:
    when:
      - {if: [{annotation: strimzi.io/managed, is: "false"}], then: kept}
      # No operator has seen it.
      - {if: [{field: status, absent: true}, {field: metadata.finalizers, absent: true}], then: absent}
    keep: {metadata: {annotations: {strimzi.io/managed: "false"}}}
    identity: [{field: status.topicName}]

- name: cloudnative-pg
  title: CloudNativePG databases
  source:
    - https://github.com/cloudnative-pg/cloudnative-pg/blob/v1.30.0/internal/management/controller/database_controller.go
  proof: read
  kinds:
    a database: [Database.postgresql.cnpg.io]
  data:
    finalizer: cnpg.io/deleteDatabase
    when:
      - {if: [{field: spec.ensure, is: absent}, {field: status.applied, is: "true"}], then: absent}
      - {if: [{field: spec.databaseReclaimPolicy, is: delete}], then: destroyed}
    otherwise: kept
    keep: {spec: {databaseReclaimPolicy: retain}}
    identity: [{field: spec.name}]

- name: sealed-secrets
  title: Sealed Secrets
  source:
    - https://github.com/bitnami-labs/sealed-secrets/blob/v0.36.6/pkg/controller/main.go
  proof: read
  kinds:
    a sealing key: [Secret]
  data:
    label: sealedsecrets.bitnami.com/sealed-secrets-key
    inside: true
    when:
      # Someone has retired it, and the controller no longer loads it.
      - {if: [{label: sealedsecrets.bitnami.com/sealed-secrets-key, is: compromised}], then: absent}

# Nothing keeps these. No finalizer is named, because their machines go by owner reference without one.
- name: cluster-api
  title: Cluster API
  source:
    - https://github.com/kubernetes-sigs/cluster-api/blob/v1.14.0/core/reconcilers/cluster/cluster_controller.go
  proof: read
  kinds:
    a cluster: [Cluster.cluster.x-k8s.io]
    a control plane:
      [KubeadmControlPlane.controlplane.cluster.x-k8s.io, RKE2ControlPlane.controlplane.cluster.x-k8s.io,
       TalosControlPlane.controlplane.cluster.x-k8s.io, K0sControlPlane.controlplane.cluster.x-k8s.io,
       KamajiControlPlane.controlplane.cluster.x-k8s.io, AWSManagedControlPlane.controlplane.cluster.x-k8s.io,
       ROSAControlPlane.controlplane.cluster.x-k8s.io, AzureManagedControlPlane.infrastructure.cluster.x-k8s.io,
       AzureASOManagedControlPlane.infrastructure.cluster.x-k8s.io, GCPManagedControlPlane.infrastructure.cluster.x-k8s.io]
  data: {}

- name: cluster-api-infrastructure
  title: Cluster API infrastructure
  source:
    - https://github.com/kubernetes-sigs/cluster-api/blob/v1.14.0/api/core/v1beta2/common_types.go
  proof: read
  kinds:
    a cluster's infrastructure:
      [AWSCluster.infrastructure.cluster.x-k8s.io, AzureCluster.infrastructure.cluster.x-k8s.io,
       AzureASOManagedCluster.infrastructure.cluster.x-k8s.io, GCPCluster.infrastructure.cluster.x-k8s.io,
       OpenStackCluster.infrastructure.cluster.x-k8s.io, VSphereCluster.infrastructure.cluster.x-k8s.io,
       HetznerCluster.infrastructure.cluster.x-k8s.io, OCICluster.infrastructure.cluster.x-k8s.io]
  data:
    finalizer: "*cluster.x-k8s.io*"
    when:
      # Another tool made it, and the provider leaves it alone.
      - {if: [{annotation: cluster.x-k8s.io/managed-by}], then: kept}

- name: cluster-api-pools
  title: Cluster API node pools
  source:
    - https://github.com/kubernetes-sigs/cluster-api/blob/v1.14.0/core/reconcilers/topology/cluster/reconcile_state.go
  proof: read
  kinds:
    a node pool: [MachineDeployment.cluster.x-k8s.io, MachinePool.cluster.x-k8s.io]
  data:
    when:
      - {if: [{field: spec.replicas, is: "0"}], then: absent}
    partOf: {label: cluster.x-k8s.io/cluster-name}
    routine:
      # The pool has been taken out of its Cluster's topology.
      - {declares: retirement, labels: {topology.cluster.x-k8s.io/owned: "*"}, account: capi-*}
