# Clusters, machines and cloud resources.

# Crossplane. Providers' kinds cannot be listed, so the last table takes any kind.
- groups: [pkg.crossplane.io]
  kinds: [Provider, Configuration, Function]
  verdicts:
    - Degraded: Installed|Healthy=False
    - Healthy: Installed=True & Healthy=True
- groups: [pkg.crossplane.io]
  kinds: [ProviderRevision, ConfigurationRevision, FunctionRevision]
  verdicts:
    - Degraded: Healthy|RevisionHealthy|RuntimeHealthy=False
    - Progressing: Healthy|RevisionHealthy|RuntimeHealthy=Unknown
    - Healthy: Healthy|RevisionHealthy=True
- groups: [stacks.crossplane.io]
  kinds: [ClusterStackInstall, StackInstall]
  conditions: .status.conditionedStatus.conditions.*
  verdicts:
    - Degraded: Synced=False
    - Healthy: Ready=True
- groups: ["*.crossplane.io", "*.upbound.io"]
  kinds: ["*"]
  verdicts:
    - Suspended: Synced=False/ReconcilePaused
    - Degraded: Synced|LastAsyncOperation|Healthy|ValidPipeline|Succeeded=False
    - Progressing: Ready|Established|Offered=False|Unknown
    - Healthy: Ready|Established|Healthy|Succeeded|Scheduling|Watching=True
    # These are configuration, which no controller reports on.
    - Healthy: .kind=Composition|CompositionRevision|Lock|*ProviderConfigUsage|ProviderConfig|ClusterProviderConfig
    - Healthy: .kind=*Config & not .spec.forProvider.*=* & not Synced=*

# Config Connector
- groups: [core.cnrm.cloud.google.com]
  kinds: [ConfigConnector, ConfigConnectorContext]
  message: .status.errors.*
  verdicts:
    - Healthy: .status.healthy=true
    - Degraded: .status.healthy=false
- groups: ["*.cnrm.cloud.google.com"]
  kinds: ["*"]
  verdicts:
    - Healthy: Ready=True; .apiVersion=*core.cnrm.cloud.google.com/*
    - Progressing: Ready=False/Updating|Deleting
    - Suspended: Ready=False/DependencyNotReady
    - Degraded: Ready=False

# Cluster API. Before v1beta2 a condition is False while work goes on, and has a severity.
- groups: [cluster.x-k8s.io]
  kinds: [Cluster]
  message: .status.failureMessage
  verdicts:
    - Suspended: .spec.paused=true; Paused=True
    - Degraded: .status.phase=Failed; .status.failureReason=*
    - Degraded: Ready=False & .status.conditions.*.severity=Error
    - Healthy: .status.phase=Provisioned & Ready|Available=True
- groups: [cluster.x-k8s.io]
  kinds: [Machine, MachinePool]
  message: .status.failureMessage
  verdicts:
    - Degraded: .status.phase=Failed; .status.failureReason=*
    - Degraded: Ready=False & .status.conditions.*.severity=Error
    - Progressing: Ready=False|Unknown; .status.phase=Pending|Provisioning|Deleting
    - Healthy: .status.phase=Running; Ready=True
- groups: [cluster.x-k8s.io]
  kinds: [MachineDeployment]
  verdicts:
    - Suspended: .spec.paused=true; Paused=True
    - Degraded: .status.phase=Failed
    - Healthy: .status.phase=Running
- groups: [cluster.x-k8s.io]
  kinds: [MachineHealthCheck]
  verdicts:
    - Degraded: .status.currentHealthy<.status.expectedMachines; RemediationAllowed=False
    - Healthy: RemediationAllowed=True; .status.expectedMachines=*
- groups: [controlplane.cluster.x-k8s.io]
  kinds: [AWSManagedControlPlane, KubeadmControlPlane]
  message: .status.failureMessage
  verdicts:
    - Degraded: .status.failureMessage=*; Ready=False & .status.conditions.*.severity=Error
    - Progressing: Ready=False; RollingOut=True
    - Healthy: Ready|Available=True
- groups: [addons.cluster.x-k8s.io]
  kinds: [ClusterResourceSet]
  verdicts:
    - Degraded: ResourcesApplied=False
    - Healthy: ResourcesApplied=True

# Karpenter says Unknown while work goes on.
- groups: [karpenter.sh, karpenter.k8s.aws]
  kinds: [NodePool, NodeClaim, EC2NodeClass]
  verdicts:
    - Suspended: Disrupting=True
    - Degraded: Ready|Launched|Registered|Initialized=False
    - Healthy: Ready=True

- groups: [core.gardener.cloud]
  kinds: [Shoot]
  message: .status.lastOperation.description
  verdicts:
    - Degraded: .metadata.labels[shoot.gardener.cloud/status]=unhealthy; .status.lastOperation.state=Failed
    - Unknown: .metadata.labels[shoot.gardener.cloud/status]=unknown
    - Healthy: .metadata.labels[shoot.gardener.cloud/status]=healthy & .status.lastOperation.state=Succeeded
- groups: [work.karmada.io]
  kinds: [ResourceBinding, ClusterResourceBinding]
  verdicts:
    - Degraded: .status.aggregatedStatus.*.health=Unhealthy
    - Healthy: FullyApplied=True
- groups: [services.cloud.sap.com]
  kinds: [ServiceInstance, ServiceBinding]
  verdicts:
    - Degraded: Failed=True
    - Healthy: Succeeded=True & Ready=True
- groups: [iammanager.keikoproj.io]
  kinds: [Iamrole]
  message: .status.errorDescription
  verdicts:
    - Healthy: .status.state=Ready
    - Degraded: .status.state=Error|PolicyNotAllowed|RolesMaxLimitReached|RoleNameNotAvailable
