# Databases, queues and storage.

- groups: [kafka.strimzi.io]
  kinds: [Kafka, KafkaBridge, KafkaConnect, KafkaConnector, KafkaMirrorMaker2, KafkaTopic, KafkaUser]
  verdicts:
    - Suspended: ReconciliationPaused=True
    - Progressing: NotReady=True/Creating
    - Degraded: NotReady=True; Ready=False
    - Healthy: Ready=True; Unmanaged=True
- groups: [kafka.banzaicloud.io]
  kinds: [KafkaCluster]
  verdicts:
    - Degraded: .status.state=ClusterRunning & .status.brokersState.*.configurationState=ConfigOutOfSync|*Error
    - Healthy: .status.state=ClusterRunning & .status.cruiseControlTopicStatus=CruiseControlTopicReady
- groups: [platform.confluent.io]
  kinds: [Connect, ControlCenter, Kafka, KsqlDB, SchemaRegistry, Zookeeper]
  verdicts:
    - Healthy: .status.phase=RUNNING
- groups: [platform.confluent.io]
  kinds: [Connector]
  verdicts:
    - Degraded: "*/app-ready=False; .status.state=ERROR; .status.connectorState=FAILED"
    - Healthy: .status.state=CREATED
- groups: [rabbitmq.com]
  kinds: [RabbitmqCluster]
  verdicts:
    - Degraded: ReconcileSuccess=False
    - Progressing: AllReplicasReady|ClusterAvailable=False|Unknown
    - Healthy: AllReplicasReady=True & ClusterAvailable=True
- groups: [rabbitmq.com]
  kinds: [Binding, Exchange, Permission, Policy, Queue, Shovel, User, Vhost]
  verdicts:
    - Degraded: Ready=False
    - Healthy: Ready=True
- groups: [zookeeper.pravega.io]
  kinds: [ZookeeperCluster]
  verdicts:
    - Degraded: Error=True
    - Progressing: .status.readyReplicas<.status.replicas; .status.readyReplicas<.spec.replicas
    - Healthy: .status.readyReplicas=*

- groups: [postgresql.cnpg.io]
  kinds: [Cluster]
  message: .status.phaseReason
  verdicts:
    - Suspended: cnpg.io/hibernation=True; .metadata.annotations[cnpg.io/reconciliationLoop]=disabled
    - Suspended: .status.phase=Waiting for user action
    - Degraded: .status.phase=Failing over|Unable to *|*unrecoverable*|*invalid*|Cluster cannot *
    - Healthy: .status.phase=Cluster in healthy state
- groups: [acid.zalan.do]
  kinds: [postgresql]
  verdicts:
    - Healthy: .status.PostgresClusterStatus=Running
    - Degraded: .status.PostgresClusterStatus=*Failed|Invalid
- groups: [k8s.mariadb.com, mariadb.mmontes.io]
  kinds: [MariaDB, Database, Grant, User, Backup, SqlJob]
  verdicts:
    - Degraded: Ready|Complete=*/*Failed
    - Healthy: Ready|Complete=True
- groups: [psmdb.percona.com, pxc.percona.com]
  kinds: [PerconaServerMongoDB, PerconaXtraDBCluster]
  verdicts:
    - Healthy: .status.state=ready
    - Degraded: .status.state=error
    - Suspended: .status.state=paused
- groups: [db.atlasgo.io]
  kinds: [AtlasMigration, AtlasSchema]
  verdicts:
    - Progressing: Ready=False/Reconciling|GettingDevDB|ApprovalPending
    - Degraded: Ready=False
    - Healthy: Ready=True
- groups: [clickhouse.altinity.com, clickhouse-keeper.altinity.com]
  kinds: [ClickHouseInstallation, ClickHouseKeeperInstallation]
  message: .status.error
  verdicts:
    - Healthy: .status.status=Completed
    - Degraded: .status.status=Failed|Aborted
- groups: [cassandra.rook.io]
  kinds: [Cluster]
  verdicts:
    - Progressing: .status.racks.*.readyMembers<.status.racks.*.members
    - Healthy: .status.racks.*.readyMembers=*
- groups: [solr.apache.org]
  kinds: [SolrCloud]
  verdicts:
    - Progressing: .status.readyReplicas<.status.replicas; .status.readyReplicas<.spec.replicas
    - Healthy: .status.readyReplicas=*

- groups: [snapshot.storage.k8s.io]
  kinds: [VolumeSnapshot, VolumeSnapshotContent]
  message: .status.error.message
  verdicts:
    - Healthy: .status.readyToUse=true
    - Degraded: .status.error.message=*
- groups: [ceph.rook.io]
  kinds: [CephCluster]
  verdicts:
    - Degraded: .status.ceph.health=HEALTH_ERR|HEALTH_WARN; .status.state=Error
    - Healthy: .status.state=Created|Connected
- groups: [ceph.rook.io, objectbucket.io]
  kinds: [CephObjectStore, ObjectBucketClaim]
  verdicts:
    - Degraded: .status.phase=Failure|Failed
    - Healthy: .status.phase=Ready|Connected|Bound
- groups: [ocs.openshift.io]
  kinds: [StorageCluster]
  verdicts:
    - Degraded: Degraded=True; .status.phase=Error
    - Progressing: Progressing=True
    - Healthy: Available=True
- groups: [minio.min.io]
  kinds: [Tenant]
  verdicts:
    - Healthy: .status.currentState=Initialized
    - Degraded: .status.currentState=Another *|Different versions*|* not set *|* not controlled *|*decommission*not allowed*
- groups: [trident.netapp.io]
  kinds: [TridentBackendConfig, TridentOrchestrator]
  verdicts:
    - Degraded: .status.lastOperationStatus=Failed; .status.status=Failed|Error
    - Healthy: .status.lastOperationStatus=Success; .status.status=Installed
- groups: [astra.netapp.io]
  kinds: [AppVault, Backup, ExecHooksRun, ResourceBackup, ResticVolumeBackup, Snapshot]
  message: .status.error
  verdicts:
    - Degraded: .status.state=Failed|Error
    - Healthy: .status.state=Completed|Available
- groups: [astra.netapp.io]
  kinds: [Application]
  verdicts:
    - Degraded: Ready=False
    - Healthy: Ready=True
