apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
namePrefix: fast-
replicas:
  - name: clock
    count: 2
configMapGenerator:
  - name: clock
    behavior: merge
    literals:
      - INTERVAL=5
