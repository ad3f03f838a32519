# Certificates, secrets, identity and policy.

- groups: [cert-manager.io, certmanager.k8s.io]
  kinds: [Certificate, Issuer, ClusterIssuer]
  verdicts:
    # A new Certificate is reported missing a moment before it is reported as being issued.
    - Progressing: Issuing=True; Ready=False/DoesNotExist & not Issuing=False
    - Degraded: Ready=False
    - Healthy: Ready=True
- groups: [networking.gke.io]
  kinds: [ManagedCertificate]
  verdicts:
    - Degraded: .status.domainStatus.*.status=Failed*; .status.certificateStatus=*Failed*
    - Healthy: .status.certificateStatus=Active

- groups: [external-secrets.io]
  kinds: [ExternalSecret, PushSecret, SecretStore, ClusterSecretStore]
  verdicts:
    - Degraded: Ready=False
    - Healthy: Ready=True
# Older versions add a condition for each state and never take one away.
- groups: [external-secrets.io]
  kinds: [ClusterExternalSecret, ClusterPushSecret]
  message: .status.failedNamespaces.*.reason
  verdicts:
    - Degraded: .status.failedNamespaces.*.namespace=*
    - Healthy: Ready=True
    - Degraded: NotReady|PartiallyReady=True; Ready=False
- groups: [kubernetes-client.io]
  kinds: [ExternalSecret]
  verdicts:
    - Healthy: .status.status=SUCCESS
    - Degraded: .status.status=ERROR*
- groups: [bitnami.com]
  kinds: [SealedSecret]
  verdicts:
    - Degraded: Synced=False
    - Healthy: Synced=True
- groups: [onepassword.com]
  kinds: [OnePasswordItem]
  verdicts:
    - Degraded: Ready=False
    - Healthy: Ready=True

- groups: [k8s.keycloak.org]
  kinds: [Keycloak]
  verdicts:
    - Degraded: HasErrors=True
    - Progressing: RollingUpdate=True
    - Healthy: Ready=True
- groups: [kyverno.io]
  kinds: [Policy, ClusterPolicy]
  verdicts:
    - Healthy: Ready=True; .status.ready=true
- groups: [policy.open-cluster-management.io]
  kinds: [Policy, CertificatePolicy, ConfigurationPolicy, OperatorPolicy]
  verdicts:
    - Progressing: .status.lastEvaluatedGeneration<.metadata.generation & .status.lastEvaluatedGeneration=*
    - Degraded: .status.compliant=NonCompliant
    - Healthy: .status.compliant=Compliant
