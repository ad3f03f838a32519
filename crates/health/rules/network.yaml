# Gateways, meshes and API management.

- groups: [gateway.networking.k8s.io]
  kinds: [GatewayClass]
  verdicts:
    - Progressing: Accepted=False/Pending|Waiting
    - Degraded: Accepted=False
    - Healthy: Accepted=True

- groups: [route.openshift.io]
  kinds: [Route]
  conditions: .status.ingress.*.conditions.*
  verdicts:
    - Degraded: Admitted=False
    - Healthy: Admitted=True
- groups: [operator.openshift.io]
  kinds: [IngressController]
  verdicts:
    - Degraded: Degraded=True; Admitted=False
    - Progressing: Progressing=True; DeploymentReplicasAllAvailable=False
    - Healthy: Available=True
- groups: [nmstate.io]
  kinds: [NodeNetworkConfigurationPolicy]
  verdicts:
    - Degraded: Degraded=True
    - Healthy: Available=True
    - Suspended: Ignored=True; Available=False/NoMatchingNode

- groups: [projectcontour.io]
  kinds: [HTTPProxy, ExtensionService]
  message: .status.description
  verdicts:
    - Degraded: Valid=False
    - Healthy: Valid=True; .status.currentStatus=valid
- groups: [install.istio.io]
  kinds: [IstioOperator]
  verdicts:
    - Healthy: .status.status=HEALTHY
    - Degraded: .status.status=ERROR|ACTION_REQUIRED

# Gloo reports per installation or, in older versions, once; by name or by number.
- groups: [gateway.solo.io, gloo.solo.io]
  kinds:
    [Gateway, MatchableHttpGateway, RouteOption, RouteTable, VirtualHostOption, VirtualService,
     Proxy, Settings, Upstream, UpstreamGroup]
  message: .status.statuses.*.reason
  verdicts:
    - Degraded: .status.statuses.*.state=Rejected|Warning|2|3; .status.state=Rejected|Warning|2|3
    - Suspended: .status.statuses.*.state=Pending|0; .status.state=Pending|0
    - Healthy: .status.statuses.*.state=Accepted|1; .status.state=Accepted|1

- groups: [proclaim.dogmatiq.io]
  kinds: [DNSSDServiceInstance]
  verdicts:
    - Degraded: Adopted|Advertised=False
    - Healthy: Discoverable=True
    - Unknown: Discoverable=Unknown/*Error

- groups: [apps.3scale.net]
  kinds: [APIManager]
  verdicts:
    - Healthy: Available=True
    - Degraded: Available=False/Missing*
- groups: [capabilities.3scale.net]
  kinds:
    [ActiveDoc, Application, ApplicationAuth, Backend, CustomPolicyDefinition, DeveloperAccount,
     DeveloperUser, OpenAPI, Product, ProxyConfigPromote, Tenant]
  verdicts:
    - Degraded: Failed|Invalid=True
    - Suspended: Waiting=True; .status.state=suspended; .status.developerUserState=suspended
    - Healthy: Ready|Synced=True
    # These two have no other way to tell of a failure.
    - Degraded: Ready=False & .kind=Application|Tenant
