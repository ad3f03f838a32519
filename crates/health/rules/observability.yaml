# Metrics, logs and traces.

# The Prometheus operator's Available is "Degraded" while only some Pods are ready.
- groups: [monitoring.coreos.com]
  kinds: [Prometheus, PrometheusAgent, Alertmanager, ThanosRuler]
  verdicts:
    - Degraded: Reconciled=False
    - Progressing: Available=False/StatefulSetNotFound; Available=Degraded
    - Degraded: Available=False
    - Healthy: Available=True
- groups: [operator.victoriametrics.com]
  kinds: [VMAgent, VMAlert, VMAlertmanager, VMAuth, VMCluster, VMSingle]
  message: .status.reason
  verdicts:
    - Suspended: .status.updateStatus=paused
    - Degraded: .status.updateStatus=failed
    - Healthy: .status.updateStatus=operational

- groups: [grafana.integreatly.org]
  kinds: [Grafana]
  message: .status.lastMessage
  verdicts:
    - Degraded: .status.stageStatus=failed
    - Healthy: .status.stage=complete & .status.stageStatus=success
- groups: [grafana.integreatly.org]
  kinds: [GrafanaDashboard, GrafanaDatasource, GrafanaFolder]
  message: .status.lastMessage
  verdicts:
    - Degraded: "*Synchronized=False; InvalidSpec|NoMatchingInstance=True"
    - Degraded: .status.NoMatchingInstances=true; .status.lastMessage=*
    - Healthy: "*Synchronized=True; .status.hash=*"
- groups: [grafana-org-operator.kubitus-project.gitlab.io]
  kinds: [GrafanaInstance, GrafanaOrg]
  verdicts:
    - Degraded: Ready=False
    - Healthy: Ready=True

- groups: [elasticsearch.k8s.elastic.co, beat.k8s.elastic.co, logstash.k8s.elastic.co]
  kinds: [Elasticsearch, Beat, Logstash]
  verdicts:
    - Degraded: .status.phase=Invalid|Stalled
    - Progressing: .status.phase=ApplyingChanges|MigratingData
    - Degraded: .status.health=red
    - Progressing: .status.health=yellow; .status.availableNodes<.spec.nodeSets.*.count & .status.health=*
    - Healthy: .status.health=green
    - Unknown: .status.health=* & not .status.health=unknown
- groups: [core.humio.com]
  kinds:
    [HumioAction, HumioAlert, HumioCluster, HumioIngestToken, HumioParser, HumioRepository, HumioView]
  verdicts:
    - Healthy: .status.state=Exists|Running
    - Degraded: .status.state=ConfigError|NotFound
    - Unknown: .status.state=Unknown
- groups: [jaegertracing.io]
  kinds: [Jaeger]
  verdicts:
    - Degraded: .status.phase=Failed
    - Healthy: .status.phase=Running
- groups: [kiali.io]
  kinds: [Kiali]
  verdicts:
    - Degraded: Failure=True
    - Healthy: Successful=True; Running=True/Successful
- groups: [coralogix.com]
  kinds: [Alert, RecordingRuleGroupSet]
  verdicts:
    - Degraded: RemoteSynced=False
    - Healthy: RemoteSynced=True
- groups: [datadoghq.com]
  kinds: [DatadogMetric]
  verdicts:
    - Degraded: Error=True; Valid=False
    - Healthy: not Error=True
