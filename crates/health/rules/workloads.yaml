# Things that run or scale Pods and virtual machines.

- groups: [keda.sh]
  kinds: [ScaledObject, ScaledJob]
  verdicts:
    - Suspended: Paused=True
    - Degraded: Ready=False; Ready=Unknown/*Error; Fallback=True
    - Healthy: Ready=True

# Knative says Unknown while work goes on; its operator says False.
- groups: [serving.knative.dev]
  kinds: [Service, Configuration, Revision, Route, DomainMapping]
  verdicts:
    - Degraded: Ready=False
    - Healthy: Ready=True
- groups: [operator.knative.dev]
  kinds: [KnativeServing, KnativeEventing]
  verdicts:
    - Degraded: InstallSucceeded|VersionMigrationEligible=False
    - Healthy: Ready=True
- groups: [serving.kserve.io]
  kinds: [InferenceService]
  verdicts:
    - Suspended: Stopped=True
    - Degraded: .status.modelStatus.transitionStatus=BlockedByFailedLoad|InvalidSpec
    - Progressing: .status.modelStatus.transitionStatus=InProgress & not *=False/*Failed
    - Degraded: Ready=False
    - Healthy: Ready=True

- groups: [apps.openshift.io]
  kinds: [DeploymentConfig]
  verdicts:
    - Degraded: Progressing=False; Available=False & Progressing=Unknown
    - Healthy: Progressing=True/NewReplicationControllerAvailable & Available=True
    - Healthy: .spec.replicas=0 & .status.observedGeneration=*

- groups: [apps.kruise.io, game.kruise.io]
  kinds: [CloneSet, StatefulSet, GameServerSet]
  verdicts:
    - Suspended: .spec.updateStrategy.paused=true; .spec.updateStrategy.rollingUpdate.paused=true
    - Healthy: .status.observedGeneration=* & not .status.updatedReadyReplicas<.spec.replicas
    - Degraded: Failed*=True
    - Suspended: .spec.updateStrategy.partition=* & not .spec.updateStrategy.partition=0
    - Suspended: .spec.updateStrategy.rollingUpdate.partition=* & not .spec.updateStrategy.rollingUpdate.partition=0
- groups: [apps.kruise.io]
  kinds: [DaemonSet]
  verdicts:
    - Suspended: .spec.updateStrategy.rollingUpdate.paused=true
    - Progressing: .status.numberAvailable<.status.desiredNumberScheduled
    - Healthy: .status.observedGeneration=* & not .status.updatedNumberScheduled<.status.desiredNumberScheduled
    - Suspended: .spec.updateStrategy.rollingUpdate.partition=* & not .spec.updateStrategy.rollingUpdate.partition=0
- groups: [apps.kruise.io]
  kinds: [BroadcastJob]
  verdicts:
    - Suspended: .status.phase=paused
    - Degraded: .status.phase=failed
    - Healthy: .status.phase=completed
- groups: [apps.kruise.io]
  kinds: [AdvancedCronJob]
  verdicts:
    - Suspended: .spec.paused=true
    - Healthy: not .status.active.*.name=*
- groups: [game.kruise.io]
  kinds: [GameServer]
  verdicts:
    - Degraded: .status.currentState=Crash; PodNormal|NodeNormal|PersistentVolumeNormal=False
    - Healthy: .status.currentState=Ready & not .status.podStatus.conditions.*.status=False

- groups: [kubevirt.io]
  kinds: [VirtualMachine, VirtualMachineInstance]
  verdicts:
    - Suspended: Paused=True; .status.printableStatus=Stopped; .status.phase=Succeeded
    - Degraded: Failure=True; .status.phase=Failed; .status.printableStatus=Err*|*Error|*BackOff
    - Healthy: Ready=True
- groups: [cdi.kubevirt.io]
  kinds: [DataVolume]
  verdicts:
    - Healthy: .status.phase=Succeeded
    - Degraded: .status.phase=Failed; Running=False/Error
    - Suspended: .status.phase=Paused

- groups: [openfaas.com]
  kinds: [Function]
  verdicts:
    - Degraded: Stalled=True
    - Suspended: Ready=True & Healthy=False
    - Healthy: Ready=True
- groups: [core.spinkube.dev]
  kinds: [SpinApp]
  verdicts:
    - Degraded: Progressing=False/ProgressDeadlineExceeded
    - Progressing: .status.readyReplicas<.spec.replicas
    - Healthy: Available=True
- groups: [camel.apache.org]
  kinds: [Integration]
  verdicts:
    - Degraded: Ready=False/*Error; .status.phase=Error
    - Healthy: Ready=True

- groups: [sparkoperator.k8s.io]
  kinds: [SparkApplication]
  message: .status.applicationState.errorMessage
  verdicts:
    - Degraded: .status.applicationState.state=FAILED|SUBMISSION_FAILED
    - Healthy: .status.applicationState.state=COMPLETED
    - Healthy: .status.applicationState.state=RUNNING & .status.executorState.*=RUNNING
- groups: [flink.apache.org]
  kinds: [FlinkDeployment]
  message: .status.error
  verdicts:
    - Degraded: .status.jobManagerDeploymentStatus=ERROR; .status.jobStatus.state=FAILED
    - Healthy: .status.jobStatus.state=RUNNING|FINISHED|SUSPENDED
    # A session cluster has no job of its own.
    - Healthy: .status.jobManagerDeploymentStatus=READY & not .spec.job.*=*
- groups: [numaflow.numaproj.io]
  kinds: [InterStepBufferService, MonoVertex, Pipeline, Vertex]
  verdicts:
    - Degraded: .status.phase=Failed; *=False
    - Degraded: .metadata.labels[numaplane.numaproj.io/progressive-result-state]=failed
    - Healthy: .status.phase=Running|Paused
- groups: [numaplane.numaproj.io]
  kinds: [ISBServiceRollout, MonoVertexRollout, NumaflowControllerRollout, PipelineRollout]
  verdicts:
    - Progressing: ChildResourcesHealthy=False/Progressing
    - Degraded: .status.phase=Failed; ChildResourcesHealthy|ProgressiveUpgradeSucceeded=False
    - Healthy: ChildResourcesHealthy=True & .status.phase=Deployed
