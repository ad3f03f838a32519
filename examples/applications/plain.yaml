apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: plain
  namespace: argocd
  finalizers:
    - resources-finalizer.argocd.argoproj.io
spec:
  project: default
  source:
    # The demo puts the address of its own Git server here.
    repoURL: https://git.example.com/examples.git
    targetRevision: main
    path: plain
  destination:
    server: https://kubernetes.default.svc
    namespace: plain
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
