apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/name: applications.argoproj.io
    app.kubernetes.io/part-of: argocd
  name: applications.argoproj.io
spec:
  group: argoproj.io
  names:
    kind: Application
    listKind: ApplicationList
    plural: applications
    shortNames:
    - app
    - apps
    singular: application
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.sync.status
      name: Sync Status
      type: string
    - jsonPath: .status.health.status
      name: Health Status
      type: string
    - jsonPath: .status.sync.revision
      name: Revision
      priority: 10
      type: string
    - jsonPath: .spec.project
      name: Project
      priority: 10
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Objects in a cluster that are kept equal to manifests in a repository.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          operation:
            description: A request for a sync. The controller removes it when the sync ends.
            properties:
              info:
                description: Notes for people to read.
                items:
                  properties:
                    name:
                      type: string
                    value:
                      type: string
                  required:
                  - name
                  - value
                  type: object
                type: array
              initiatedBy:
                properties:
                  automated:
                    type: boolean
                  username:
                    type: string
                type: object
              retry:
                description: How a failed sync is tried again.
                properties:
                  backoff:
                    properties:
                      duration:
                        description: "The first pause: 5s if absent. A bare number is seconds."
                        type: string
                      factor:
                        description: "What each pause is multiplied by: 2 if absent."
                        format: int64
                        type: integer
                      maxDuration:
                        description: "The longest pause: 3m if absent."
                        type: string
                    type: object
                  limit:
                    description: The number of retries. Negative means no end.
                    format: int64
                    type: integer
                  refresh:
                    description: Retry with the latest revision, not the one that failed.
                    type: boolean
                type: object
              sync:
                properties:
                  autoHealAttemptsCount:
                    description: How many self-heals in a row led to this one.
                    format: int64
                    type: integer
                  dryRun:
                    type: boolean
                  manifests:
                    description: Used in place of any source.
                    items:
                      type: string
                    type: array
                  prune:
                    type: boolean
                  resources:
                    description: Sync only these objects.
                    items:
                      properties:
                        group:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    type: array
                  revision:
                    description: The spec's target revision if empty.
                    type: string
                  revisions:
                    items:
                      type: string
                    type: array
                  source:
                    description: Used in place of the spec's source, as a rollback does.
                    properties:
                      chart:
                        description: The chart's name, when the repository is a Helm repository.
                        type: string
                      directory:
                        description: Options for a directory of plain manifests.
                        properties:
                          exclude:
                            description: "A glob: skip the files that match."
                            type: string
                          include:
                            description: "A glob: read only the files that match."
                            type: string
                          jsonnet:
                            description: Inputs for Jsonnet files.
                            properties:
                              extVars:
                                items:
                                  properties:
                                    code:
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              libs:
                                items:
                                  type: string
                                type: array
                              tlas:
                                items:
                                  properties:
                                    code:
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                            type: object
                          recurse:
                            description: Also read the directories below.
                            type: boolean
                        type: object
                      helm:
                        description: Options for `helm template`.
                        properties:
                          apiVersions:
                            description: The destination cluster's APIs if empty.
                            items:
                              type: string
                            type: array
                          fileParameters:
                            items:
                              properties:
                                name:
                                  type: string
                                path:
                                  type: string
                              type: object
                            type: array
                          ignoreMissingValueFiles:
                            type: boolean
                          kubeVersion:
                            description: The destination cluster's version if empty.
                            type: string
                          namespace:
                            description: The destination namespace if empty.
                            type: string
                          parameters:
                            items:
                              properties:
                                forceString:
                                  type: boolean
                                name:
                                  type: string
                                value:
                                  type: string
                              type: object
                            type: array
                          passCredentials:
                            type: boolean
                          releaseName:
                            description: The application's name if empty.
                            type: string
                          skipCrds:
                            type: boolean
                          skipSchemaValidation:
                            type: boolean
                          skipTests:
                            type: boolean
                          valueFiles:
                            items:
                              type: string
                            type: array
                          values:
                            description: Values as YAML text.
                            type: string
                          valuesObject:
                            description: Values as an object. Used in place of `values` when both are set.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          version:
                            type: string
                        type: object
                      kustomize:
                        description: Edits made to the kustomization before `kustomize build`.
                        properties:
                          apiVersions:
                            items:
                              type: string
                            type: array
                          commonAnnotations:
                            additionalProperties:
                              type: string
                            type: object
                          commonAnnotationsEnvsubst:
                            type: boolean
                          commonLabels:
                            additionalProperties:
                              type: string
                            type: object
                          components:
                            items:
                              type: string
                            type: array
                          forceCommonAnnotations:
                            type: boolean
                          forceCommonLabels:
                            type: boolean
                          ignoreMissingComponents:
                            type: boolean
                          images:
                            items:
                              type: string
                            type: array
                          kubeVersion:
                            type: string
                          labelIncludeTemplates:
                            type: boolean
                          labelWithoutSelector:
                            type: boolean
                          namePrefix:
                            type: string
                          nameSuffix:
                            type: string
                          namespace:
                            type: string
                          patches:
                            items:
                              properties:
                                options:
                                  additionalProperties:
                                    type: boolean
                                  type: object
                                patch:
                                  type: string
                                path:
                                  type: string
                                target:
                                  properties:
                                    annotationSelector:
                                      type: string
                                    group:
                                      type: string
                                    kind:
                                      type: string
                                    labelSelector:
                                      type: string
                                    name:
                                      type: string
                                    namespace:
                                      type: string
                                    version:
                                      type: string
                                  type: object
                              type: object
                            type: array
                          replicas:
                            items:
                              properties:
                                count:
                                  x-kubernetes-int-or-string: true
                                name:
                                  type: string
                              required:
                              - name
                              - count
                              type: object
                            type: array
                          version:
                            type: string
                        type: object
                      name:
                        description: A name for people to read.
                        type: string
                      path:
                        description: A directory within the repository.
                        type: string
                      plugin:
                        description: Options for a config management plugin.
                        properties:
                          env:
                            items:
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                          name:
                            type: string
                          parameters:
                            items:
                              properties:
                                array:
                                  items:
                                    type: string
                                  type: array
                                map:
                                  additionalProperties:
                                    type: string
                                  type: object
                                name:
                                  type: string
                                string:
                                  type: string
                              type: object
                            type: array
                        type: object
                      ref:
                        description: What other sources call this one in the paths of their value files.
                        type: string
                      repoURL:
                        description: The Git, Helm or OCI repository.
                        type: string
                      tagPrefix:
                        description: Limits a version range to the tags that start with this.
                        type: string
                      targetRevision:
                        description: A branch, tag or commit. Empty means HEAD.
                        type: string
                    required:
                    - repoURL
                    type: object
                  sources:
                    items:
                      description: A place in a repository, and the options for rendering it.
                      properties:
                        chart:
                          description: The chart's name, when the repository is a Helm repository.
                          type: string
                        directory:
                          description: Options for a directory of plain manifests.
                          properties:
                            exclude:
                              description: "A glob: skip the files that match."
                              type: string
                            include:
                              description: "A glob: read only the files that match."
                              type: string
                            jsonnet:
                              description: Inputs for Jsonnet files.
                              properties:
                                extVars:
                                  items:
                                    properties:
                                      code:
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                libs:
                                  items:
                                    type: string
                                  type: array
                                tlas:
                                  items:
                                    properties:
                                      code:
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                              type: object
                            recurse:
                              description: Also read the directories below.
                              type: boolean
                          type: object
                        helm:
                          description: Options for `helm template`.
                          properties:
                            apiVersions:
                              description: The destination cluster's APIs if empty.
                              items:
                                type: string
                              type: array
                            fileParameters:
                              items:
                                properties:
                                  name:
                                    type: string
                                  path:
                                    type: string
                                type: object
                              type: array
                            ignoreMissingValueFiles:
                              type: boolean
                            kubeVersion:
                              description: The destination cluster's version if empty.
                              type: string
                            namespace:
                              description: The destination namespace if empty.
                              type: string
                            parameters:
                              items:
                                properties:
                                  forceString:
                                    type: boolean
                                  name:
                                    type: string
                                  value:
                                    type: string
                                type: object
                              type: array
                            passCredentials:
                              type: boolean
                            releaseName:
                              description: The application's name if empty.
                              type: string
                            skipCrds:
                              type: boolean
                            skipSchemaValidation:
                              type: boolean
                            skipTests:
                              type: boolean
                            valueFiles:
                              items:
                                type: string
                              type: array
                            values:
                              description: Values as YAML text.
                              type: string
                            valuesObject:
                              description: Values as an object. Used in place of `values` when both are set.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            version:
                              type: string
                          type: object
                        kustomize:
                          description: Edits made to the kustomization before `kustomize build`.
                          properties:
                            apiVersions:
                              items:
                                type: string
                              type: array
                            commonAnnotations:
                              additionalProperties:
                                type: string
                              type: object
                            commonAnnotationsEnvsubst:
                              type: boolean
                            commonLabels:
                              additionalProperties:
                                type: string
                              type: object
                            components:
                              items:
                                type: string
                              type: array
                            forceCommonAnnotations:
                              type: boolean
                            forceCommonLabels:
                              type: boolean
                            ignoreMissingComponents:
                              type: boolean
                            images:
                              items:
                                type: string
                              type: array
                            kubeVersion:
                              type: string
                            labelIncludeTemplates:
                              type: boolean
                            labelWithoutSelector:
                              type: boolean
                            namePrefix:
                              type: string
                            nameSuffix:
                              type: string
                            namespace:
                              type: string
                            patches:
                              items:
                                properties:
                                  options:
                                    additionalProperties:
                                      type: boolean
                                    type: object
                                  patch:
                                    type: string
                                  path:
                                    type: string
                                  target:
                                    properties:
                                      annotationSelector:
                                        type: string
                                      group:
                                        type: string
                                      kind:
                                        type: string
                                      labelSelector:
                                        type: string
                                      name:
                                        type: string
                                      namespace:
                                        type: string
                                      version:
                                        type: string
                                    type: object
                                type: object
                              type: array
                            replicas:
                              items:
                                properties:
                                  count:
                                    x-kubernetes-int-or-string: true
                                  name:
                                    type: string
                                required:
                                - name
                                - count
                                type: object
                              type: array
                            version:
                              type: string
                          type: object
                        name:
                          description: A name for people to read.
                          type: string
                        path:
                          description: A directory within the repository.
                          type: string
                        plugin:
                          description: Options for a config management plugin.
                          properties:
                            env:
                              items:
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                                type: object
                              type: array
                            name:
                              type: string
                            parameters:
                              items:
                                properties:
                                  array:
                                    items:
                                      type: string
                                    type: array
                                  map:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  name:
                                    type: string
                                  string:
                                    type: string
                                type: object
                              type: array
                          type: object
                        ref:
                          description: What other sources call this one in the paths of their value files.
                          type: string
                        repoURL:
                          description: The Git, Helm or OCI repository.
                          type: string
                        tagPrefix:
                          description: Limits a version range to the tags that start with this.
                          type: string
                        targetRevision:
                          description: A branch, tag or commit. Empty means HEAD.
                          type: string
                      required:
                      - repoURL
                      type: object
                    type: array
                  syncOptions:
                    description: Options such as `Prune=false`. Matching is exact and case-sensitive.
                    items:
                      type: string
                    type: array
                  syncStrategy:
                    description: "`apply` runs no hooks; `hook`, the default, does."
                    properties:
                      apply:
                        properties:
                          force:
                            description: Delete and create an object that cannot be updated.
                            type: boolean
                        type: object
                      hook:
                        properties:
                          force:
                            description: Delete and create an object that cannot be updated.
                            type: boolean
                        type: object
                    type: object
                type: object
            type: object
          spec:
            description: What to deploy, where, and when.
            properties:
              destination:
                description: A cluster, by URL or by name, and a namespace in it.
                properties:
                  name:
                    type: string
                  namespace:
                    description: Given to the objects that name no namespace themselves.
                    type: string
                  server:
                    type: string
                type: object
              ignoreDifferences:
                items:
                  description: Fields of matching objects that do not count as drift.
                  properties:
                    group:
                      type: string
                    jqPathExpressions:
                      items:
                        type: string
                      type: array
                    jsonPointers:
                      items:
                        type: string
                      type: array
                    kind:
                      type: string
                    managedFieldsManagers:
                      items:
                        type: string
                      type: array
                    name:
                      type: string
                    namespace:
                      type: string
                  required:
                  - kind
                  type: object
                type: array
              info:
                description: Notes for people to read.
                items:
                  properties:
                    name:
                      type: string
                    value:
                      type: string
                  required:
                  - name
                  - value
                  type: object
                type: array
              project:
                description: The AppProject whose limits apply.
                type: string
              revisionHistoryLimit:
                description: "How many syncs the history keeps: 10 if absent."
                format: int64
                type: integer
              source:
                description: A place in a repository, and the options for rendering it.
                properties:
                  chart:
                    description: The chart's name, when the repository is a Helm repository.
                    type: string
                  directory:
                    description: Options for a directory of plain manifests.
                    properties:
                      exclude:
                        description: "A glob: skip the files that match."
                        type: string
                      include:
                        description: "A glob: read only the files that match."
                        type: string
                      jsonnet:
                        description: Inputs for Jsonnet files.
                        properties:
                          extVars:
                            items:
                              properties:
                                code:
                                  type: boolean
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                          libs:
                            items:
                              type: string
                            type: array
                          tlas:
                            items:
                              properties:
                                code:
                                  type: boolean
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                        type: object
                      recurse:
                        description: Also read the directories below.
                        type: boolean
                    type: object
                  helm:
                    description: Options for `helm template`.
                    properties:
                      apiVersions:
                        description: The destination cluster's APIs if empty.
                        items:
                          type: string
                        type: array
                      fileParameters:
                        items:
                          properties:
                            name:
                              type: string
                            path:
                              type: string
                          type: object
                        type: array
                      ignoreMissingValueFiles:
                        type: boolean
                      kubeVersion:
                        description: The destination cluster's version if empty.
                        type: string
                      namespace:
                        description: The destination namespace if empty.
                        type: string
                      parameters:
                        items:
                          properties:
                            forceString:
                              type: boolean
                            name:
                              type: string
                            value:
                              type: string
                          type: object
                        type: array
                      passCredentials:
                        type: boolean
                      releaseName:
                        description: The application's name if empty.
                        type: string
                      skipCrds:
                        type: boolean
                      skipSchemaValidation:
                        type: boolean
                      skipTests:
                        type: boolean
                      valueFiles:
                        items:
                          type: string
                        type: array
                      values:
                        description: Values as YAML text.
                        type: string
                      valuesObject:
                        description: Values as an object. Used in place of `values` when both are set.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      version:
                        type: string
                    type: object
                  kustomize:
                    description: Edits made to the kustomization before `kustomize build`.
                    properties:
                      apiVersions:
                        items:
                          type: string
                        type: array
                      commonAnnotations:
                        additionalProperties:
                          type: string
                        type: object
                      commonAnnotationsEnvsubst:
                        type: boolean
                      commonLabels:
                        additionalProperties:
                          type: string
                        type: object
                      components:
                        items:
                          type: string
                        type: array
                      forceCommonAnnotations:
                        type: boolean
                      forceCommonLabels:
                        type: boolean
                      ignoreMissingComponents:
                        type: boolean
                      images:
                        items:
                          type: string
                        type: array
                      kubeVersion:
                        type: string
                      labelIncludeTemplates:
                        type: boolean
                      labelWithoutSelector:
                        type: boolean
                      namePrefix:
                        type: string
                      nameSuffix:
                        type: string
                      namespace:
                        type: string
                      patches:
                        items:
                          properties:
                            options:
                              additionalProperties:
                                type: boolean
                              type: object
                            patch:
                              type: string
                            path:
                              type: string
                            target:
                              properties:
                                annotationSelector:
                                  type: string
                                group:
                                  type: string
                                kind:
                                  type: string
                                labelSelector:
                                  type: string
                                name:
                                  type: string
                                namespace:
                                  type: string
                                version:
                                  type: string
                              type: object
                          type: object
                        type: array
                      replicas:
                        items:
                          properties:
                            count:
                              x-kubernetes-int-or-string: true
                            name:
                              type: string
                          required:
                          - name
                          - count
                          type: object
                        type: array
                      version:
                        type: string
                    type: object
                  name:
                    description: A name for people to read.
                    type: string
                  path:
                    description: A directory within the repository.
                    type: string
                  plugin:
                    description: Options for a config management plugin.
                    properties:
                      env:
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                          required:
                          - name
                          - value
                          type: object
                        type: array
                      name:
                        type: string
                      parameters:
                        items:
                          properties:
                            array:
                              items:
                                type: string
                              type: array
                            map:
                              additionalProperties:
                                type: string
                              type: object
                            name:
                              type: string
                            string:
                              type: string
                          type: object
                        type: array
                    type: object
                  ref:
                    description: What other sources call this one in the paths of their value files.
                    type: string
                  repoURL:
                    description: The Git, Helm or OCI repository.
                    type: string
                  tagPrefix:
                    description: Limits a version range to the tags that start with this.
                    type: string
                  targetRevision:
                    description: A branch, tag or commit. Empty means HEAD.
                    type: string
                required:
                - repoURL
                type: object
              sourceHydrator:
                description: Renders one branch and commits the result to another, which is the one synced.
                properties:
                  drySource:
                    properties:
                      directory:
                        description: Options for a directory of plain manifests.
                        properties:
                          exclude:
                            description: "A glob: skip the files that match."
                            type: string
                          include:
                            description: "A glob: read only the files that match."
                            type: string
                          jsonnet:
                            description: Inputs for Jsonnet files.
                            properties:
                              extVars:
                                items:
                                  properties:
                                    code:
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              libs:
                                items:
                                  type: string
                                type: array
                              tlas:
                                items:
                                  properties:
                                    code:
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                            type: object
                          recurse:
                            description: Also read the directories below.
                            type: boolean
                        type: object
                      helm:
                        description: Options for `helm template`.
                        properties:
                          apiVersions:
                            description: The destination cluster's APIs if empty.
                            items:
                              type: string
                            type: array
                          fileParameters:
                            items:
                              properties:
                                name:
                                  type: string
                                path:
                                  type: string
                              type: object
                            type: array
                          ignoreMissingValueFiles:
                            type: boolean
                          kubeVersion:
                            description: The destination cluster's version if empty.
                            type: string
                          namespace:
                            description: The destination namespace if empty.
                            type: string
                          parameters:
                            items:
                              properties:
                                forceString:
                                  type: boolean
                                name:
                                  type: string
                                value:
                                  type: string
                              type: object
                            type: array
                          passCredentials:
                            type: boolean
                          releaseName:
                            description: The application's name if empty.
                            type: string
                          skipCrds:
                            type: boolean
                          skipSchemaValidation:
                            type: boolean
                          skipTests:
                            type: boolean
                          valueFiles:
                            items:
                              type: string
                            type: array
                          values:
                            description: Values as YAML text.
                            type: string
                          valuesObject:
                            description: Values as an object. Used in place of `values` when both are set.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          version:
                            type: string
                        type: object
                      kustomize:
                        description: Edits made to the kustomization before `kustomize build`.
                        properties:
                          apiVersions:
                            items:
                              type: string
                            type: array
                          commonAnnotations:
                            additionalProperties:
                              type: string
                            type: object
                          commonAnnotationsEnvsubst:
                            type: boolean
                          commonLabels:
                            additionalProperties:
                              type: string
                            type: object
                          components:
                            items:
                              type: string
                            type: array
                          forceCommonAnnotations:
                            type: boolean
                          forceCommonLabels:
                            type: boolean
                          ignoreMissingComponents:
                            type: boolean
                          images:
                            items:
                              type: string
                            type: array
                          kubeVersion:
                            type: string
                          labelIncludeTemplates:
                            type: boolean
                          labelWithoutSelector:
                            type: boolean
                          namePrefix:
                            type: string
                          nameSuffix:
                            type: string
                          namespace:
                            type: string
                          patches:
                            items:
                              properties:
                                options:
                                  additionalProperties:
                                    type: boolean
                                  type: object
                                patch:
                                  type: string
                                path:
                                  type: string
                                target:
                                  properties:
                                    annotationSelector:
                                      type: string
                                    group:
                                      type: string
                                    kind:
                                      type: string
                                    labelSelector:
                                      type: string
                                    name:
                                      type: string
                                    namespace:
                                      type: string
                                    version:
                                      type: string
                                  type: object
                              type: object
                            type: array
                          replicas:
                            items:
                              properties:
                                count:
                                  x-kubernetes-int-or-string: true
                                name:
                                  type: string
                              required:
                              - name
                              - count
                              type: object
                            type: array
                          version:
                            type: string
                        type: object
                      path:
                        type: string
                      plugin:
                        description: Options for a config management plugin.
                        properties:
                          env:
                            items:
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                          name:
                            type: string
                          parameters:
                            items:
                              properties:
                                array:
                                  items:
                                    type: string
                                  type: array
                                map:
                                  additionalProperties:
                                    type: string
                                  type: object
                                name:
                                  type: string
                                string:
                                  type: string
                              type: object
                            type: array
                        type: object
                      repoURL:
                        type: string
                      targetRevision:
                        type: string
                    required:
                    - repoURL
                    - targetRevision
                    - path
                    type: object
                  hydrateTo:
                    properties:
                      targetBranch:
                        type: string
                    required:
                    - targetBranch
                    type: object
                  syncSource:
                    properties:
                      path:
                        type: string
                      repoURL:
                        type: string
                      targetBranch:
                        type: string
                    required:
                    - targetBranch
                    - path
                    type: object
                required:
                - drySource
                - syncSource
                type: object
              sources:
                description: Several sources, used in place of `source`.
                items:
                  description: A place in a repository, and the options for rendering it.
                  properties:
                    chart:
                      description: The chart's name, when the repository is a Helm repository.
                      type: string
                    directory:
                      description: Options for a directory of plain manifests.
                      properties:
                        exclude:
                          description: "A glob: skip the files that match."
                          type: string
                        include:
                          description: "A glob: read only the files that match."
                          type: string
                        jsonnet:
                          description: Inputs for Jsonnet files.
                          properties:
                            extVars:
                              items:
                                properties:
                                  code:
                                    type: boolean
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                                type: object
                              type: array
                            libs:
                              items:
                                type: string
                              type: array
                            tlas:
                              items:
                                properties:
                                  code:
                                    type: boolean
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                                type: object
                              type: array
                          type: object
                        recurse:
                          description: Also read the directories below.
                          type: boolean
                      type: object
                    helm:
                      description: Options for `helm template`.
                      properties:
                        apiVersions:
                          description: The destination cluster's APIs if empty.
                          items:
                            type: string
                          type: array
                        fileParameters:
                          items:
                            properties:
                              name:
                                type: string
                              path:
                                type: string
                            type: object
                          type: array
                        ignoreMissingValueFiles:
                          type: boolean
                        kubeVersion:
                          description: The destination cluster's version if empty.
                          type: string
                        namespace:
                          description: The destination namespace if empty.
                          type: string
                        parameters:
                          items:
                            properties:
                              forceString:
                                type: boolean
                              name:
                                type: string
                              value:
                                type: string
                            type: object
                          type: array
                        passCredentials:
                          type: boolean
                        releaseName:
                          description: The application's name if empty.
                          type: string
                        skipCrds:
                          type: boolean
                        skipSchemaValidation:
                          type: boolean
                        skipTests:
                          type: boolean
                        valueFiles:
                          items:
                            type: string
                          type: array
                        values:
                          description: Values as YAML text.
                          type: string
                        valuesObject:
                          description: Values as an object. Used in place of `values` when both are set.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        version:
                          type: string
                      type: object
                    kustomize:
                      description: Edits made to the kustomization before `kustomize build`.
                      properties:
                        apiVersions:
                          items:
                            type: string
                          type: array
                        commonAnnotations:
                          additionalProperties:
                            type: string
                          type: object
                        commonAnnotationsEnvsubst:
                          type: boolean
                        commonLabels:
                          additionalProperties:
                            type: string
                          type: object
                        components:
                          items:
                            type: string
                          type: array
                        forceCommonAnnotations:
                          type: boolean
                        forceCommonLabels:
                          type: boolean
                        ignoreMissingComponents:
                          type: boolean
                        images:
                          items:
                            type: string
                          type: array
                        kubeVersion:
                          type: string
                        labelIncludeTemplates:
                          type: boolean
                        labelWithoutSelector:
                          type: boolean
                        namePrefix:
                          type: string
                        nameSuffix:
                          type: string
                        namespace:
                          type: string
                        patches:
                          items:
                            properties:
                              options:
                                additionalProperties:
                                  type: boolean
                                type: object
                              patch:
                                type: string
                              path:
                                type: string
                              target:
                                properties:
                                  annotationSelector:
                                    type: string
                                  group:
                                    type: string
                                  kind:
                                    type: string
                                  labelSelector:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    type: string
                                  version:
                                    type: string
                                type: object
                            type: object
                          type: array
                        replicas:
                          items:
                            properties:
                              count:
                                x-kubernetes-int-or-string: true
                              name:
                                type: string
                            required:
                            - name
                            - count
                            type: object
                          type: array
                        version:
                          type: string
                      type: object
                    name:
                      description: A name for people to read.
                      type: string
                    path:
                      description: A directory within the repository.
                      type: string
                    plugin:
                      description: Options for a config management plugin.
                      properties:
                        env:
                          items:
                            properties:
                              name:
                                type: string
                              value:
                                type: string
                            required:
                            - name
                            - value
                            type: object
                          type: array
                        name:
                          type: string
                        parameters:
                          items:
                            properties:
                              array:
                                items:
                                  type: string
                                type: array
                              map:
                                additionalProperties:
                                  type: string
                                type: object
                              name:
                                type: string
                              string:
                                type: string
                            type: object
                          type: array
                      type: object
                    ref:
                      description: What other sources call this one in the paths of their value files.
                      type: string
                    repoURL:
                      description: The Git, Helm or OCI repository.
                      type: string
                    tagPrefix:
                      description: Limits a version range to the tags that start with this.
                      type: string
                    targetRevision:
                      description: A branch, tag or commit. Empty means HEAD.
                      type: string
                  required:
                  - repoURL
                  type: object
                type: array
              syncPolicy:
                description: When and how to sync.
                properties:
                  automated:
                    description: Sync without being asked.
                    properties:
                      allowEmpty:
                        description: Let pruning delete every object.
                        type: boolean
                      enabled:
                        description: True if absent.
                        type: boolean
                      prune:
                        description: Delete the objects that have left the source.
                        type: boolean
                      selfHeal:
                        description: Undo changes made in the cluster.
                        type: boolean
                    type: object
                  managedNamespaceMetadata:
                    description: Labels and annotations for the namespace that `CreateNamespace=true` makes.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  retry:
                    description: How a failed sync is tried again.
                    properties:
                      backoff:
                        properties:
                          duration:
                            description: "The first pause: 5s if absent. A bare number is seconds."
                            type: string
                          factor:
                            description: "What each pause is multiplied by: 2 if absent."
                            format: int64
                            type: integer
                          maxDuration:
                            description: "The longest pause: 3m if absent."
                            type: string
                        type: object
                      limit:
                        description: The number of retries. Negative means no end.
                        format: int64
                        type: integer
                      refresh:
                        description: Retry with the latest revision, not the one that failed.
                        type: boolean
                    type: object
                  syncOptions:
                    description: Options such as `Prune=false`. Matching is exact and case-sensitive.
                    items:
                      type: string
                    type: array
                type: object
            required:
            - project
            - destination
            type: object
          status:
            description: Written by the controller.
            properties:
              conditions:
                items:
                  description: An error or a warning, as the end of its type says.
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    type:
                      type: string
                  required:
                  - type
                  - message
                  type: object
                type: array
              controllerNamespace:
                type: string
              health:
                properties:
                  lastTransitionTime:
                    format: date-time
                    type: string
                  message:
                    type: string
                  status:
                    type: string
                type: object
              history:
                items:
                  description: One successful, full sync.
                  properties:
                    deployStartedAt:
                      format: date-time
                      type: string
                    deployedAt:
                      format: date-time
                      type: string
                    id:
                      format: int64
                      type: integer
                    initiatedBy:
                      properties:
                        automated:
                          type: boolean
                        username:
                          type: string
                      type: object
                    revision:
                      type: string
                    revisions:
                      items:
                        type: string
                      type: array
                    source:
                      description: A place in a repository, and the options for rendering it.
                      properties:
                        chart:
                          description: The chart's name, when the repository is a Helm repository.
                          type: string
                        directory:
                          description: Options for a directory of plain manifests.
                          properties:
                            exclude:
                              description: "A glob: skip the files that match."
                              type: string
                            include:
                              description: "A glob: read only the files that match."
                              type: string
                            jsonnet:
                              description: Inputs for Jsonnet files.
                              properties:
                                extVars:
                                  items:
                                    properties:
                                      code:
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                libs:
                                  items:
                                    type: string
                                  type: array
                                tlas:
                                  items:
                                    properties:
                                      code:
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                              type: object
                            recurse:
                              description: Also read the directories below.
                              type: boolean
                          type: object
                        helm:
                          description: Options for `helm template`.
                          properties:
                            apiVersions:
                              description: The destination cluster's APIs if empty.
                              items:
                                type: string
                              type: array
                            fileParameters:
                              items:
                                properties:
                                  name:
                                    type: string
                                  path:
                                    type: string
                                type: object
                              type: array
                            ignoreMissingValueFiles:
                              type: boolean
                            kubeVersion:
                              description: The destination cluster's version if empty.
                              type: string
                            namespace:
                              description: The destination namespace if empty.
                              type: string
                            parameters:
                              items:
                                properties:
                                  forceString:
                                    type: boolean
                                  name:
                                    type: string
                                  value:
                                    type: string
                                type: object
                              type: array
                            passCredentials:
                              type: boolean
                            releaseName:
                              description: The application's name if empty.
                              type: string
                            skipCrds:
                              type: boolean
                            skipSchemaValidation:
                              type: boolean
                            skipTests:
                              type: boolean
                            valueFiles:
                              items:
                                type: string
                              type: array
                            values:
                              description: Values as YAML text.
                              type: string
                            valuesObject:
                              description: Values as an object. Used in place of `values` when both are set.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            version:
                              type: string
                          type: object
                        kustomize:
                          description: Edits made to the kustomization before `kustomize build`.
                          properties:
                            apiVersions:
                              items:
                                type: string
                              type: array
                            commonAnnotations:
                              additionalProperties:
                                type: string
                              type: object
                            commonAnnotationsEnvsubst:
                              type: boolean
                            commonLabels:
                              additionalProperties:
                                type: string
                              type: object
                            components:
                              items:
                                type: string
                              type: array
                            forceCommonAnnotations:
                              type: boolean
                            forceCommonLabels:
                              type: boolean
                            ignoreMissingComponents:
                              type: boolean
                            images:
                              items:
                                type: string
                              type: array
                            kubeVersion:
                              type: string
                            labelIncludeTemplates:
                              type: boolean
                            labelWithoutSelector:
                              type: boolean
                            namePrefix:
                              type: string
                            nameSuffix:
                              type: string
                            namespace:
                              type: string
                            patches:
                              items:
                                properties:
                                  options:
                                    additionalProperties:
                                      type: boolean
                                    type: object
                                  patch:
                                    type: string
                                  path:
                                    type: string
                                  target:
                                    properties:
                                      annotationSelector:
                                        type: string
                                      group:
                                        type: string
                                      kind:
                                        type: string
                                      labelSelector:
                                        type: string
                                      name:
                                        type: string
                                      namespace:
                                        type: string
                                      version:
                                        type: string
                                    type: object
                                type: object
                              type: array
                            replicas:
                              items:
                                properties:
                                  count:
                                    x-kubernetes-int-or-string: true
                                  name:
                                    type: string
                                required:
                                - name
                                - count
                                type: object
                              type: array
                            version:
                              type: string
                          type: object
                        name:
                          description: A name for people to read.
                          type: string
                        path:
                          description: A directory within the repository.
                          type: string
                        plugin:
                          description: Options for a config management plugin.
                          properties:
                            env:
                              items:
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                                type: object
                              type: array
                            name:
                              type: string
                            parameters:
                              items:
                                properties:
                                  array:
                                    items:
                                      type: string
                                    type: array
                                  map:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  name:
                                    type: string
                                  string:
                                    type: string
                                type: object
                              type: array
                          type: object
                        ref:
                          description: What other sources call this one in the paths of their value files.
                          type: string
                        repoURL:
                          description: The Git, Helm or OCI repository.
                          type: string
                        tagPrefix:
                          description: Limits a version range to the tags that start with this.
                          type: string
                        targetRevision:
                          description: A branch, tag or commit. Empty means HEAD.
                          type: string
                      required:
                      - repoURL
                      type: object
                    sources:
                      items:
                        description: A place in a repository, and the options for rendering it.
                        properties:
                          chart:
                            description: The chart's name, when the repository is a Helm repository.
                            type: string
                          directory:
                            description: Options for a directory of plain manifests.
                            properties:
                              exclude:
                                description: "A glob: skip the files that match."
                                type: string
                              include:
                                description: "A glob: read only the files that match."
                                type: string
                              jsonnet:
                                description: Inputs for Jsonnet files.
                                properties:
                                  extVars:
                                    items:
                                      properties:
                                        code:
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  libs:
                                    items:
                                      type: string
                                    type: array
                                  tlas:
                                    items:
                                      properties:
                                        code:
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                type: object
                              recurse:
                                description: Also read the directories below.
                                type: boolean
                            type: object
                          helm:
                            description: Options for `helm template`.
                            properties:
                              apiVersions:
                                description: The destination cluster's APIs if empty.
                                items:
                                  type: string
                                type: array
                              fileParameters:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    path:
                                      type: string
                                  type: object
                                type: array
                              ignoreMissingValueFiles:
                                type: boolean
                              kubeVersion:
                                description: The destination cluster's version if empty.
                                type: string
                              namespace:
                                description: The destination namespace if empty.
                                type: string
                              parameters:
                                items:
                                  properties:
                                    forceString:
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  type: object
                                type: array
                              passCredentials:
                                type: boolean
                              releaseName:
                                description: The application's name if empty.
                                type: string
                              skipCrds:
                                type: boolean
                              skipSchemaValidation:
                                type: boolean
                              skipTests:
                                type: boolean
                              valueFiles:
                                items:
                                  type: string
                                type: array
                              values:
                                description: Values as YAML text.
                                type: string
                              valuesObject:
                                description: Values as an object. Used in place of `values` when both are set.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              version:
                                type: string
                            type: object
                          kustomize:
                            description: Edits made to the kustomization before `kustomize build`.
                            properties:
                              apiVersions:
                                items:
                                  type: string
                                type: array
                              commonAnnotations:
                                additionalProperties:
                                  type: string
                                type: object
                              commonAnnotationsEnvsubst:
                                type: boolean
                              commonLabels:
                                additionalProperties:
                                  type: string
                                type: object
                              components:
                                items:
                                  type: string
                                type: array
                              forceCommonAnnotations:
                                type: boolean
                              forceCommonLabels:
                                type: boolean
                              ignoreMissingComponents:
                                type: boolean
                              images:
                                items:
                                  type: string
                                type: array
                              kubeVersion:
                                type: string
                              labelIncludeTemplates:
                                type: boolean
                              labelWithoutSelector:
                                type: boolean
                              namePrefix:
                                type: string
                              nameSuffix:
                                type: string
                              namespace:
                                type: string
                              patches:
                                items:
                                  properties:
                                    options:
                                      additionalProperties:
                                        type: boolean
                                      type: object
                                    patch:
                                      type: string
                                    path:
                                      type: string
                                    target:
                                      properties:
                                        annotationSelector:
                                          type: string
                                        group:
                                          type: string
                                        kind:
                                          type: string
                                        labelSelector:
                                          type: string
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                        version:
                                          type: string
                                      type: object
                                  type: object
                                type: array
                              replicas:
                                items:
                                  properties:
                                    count:
                                      x-kubernetes-int-or-string: true
                                    name:
                                      type: string
                                  required:
                                  - name
                                  - count
                                  type: object
                                type: array
                              version:
                                type: string
                            type: object
                          name:
                            description: A name for people to read.
                            type: string
                          path:
                            description: A directory within the repository.
                            type: string
                          plugin:
                            description: Options for a config management plugin.
                            properties:
                              env:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              name:
                                type: string
                              parameters:
                                items:
                                  properties:
                                    array:
                                      items:
                                        type: string
                                      type: array
                                    map:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    name:
                                      type: string
                                    string:
                                      type: string
                                  type: object
                                type: array
                            type: object
                          ref:
                            description: What other sources call this one in the paths of their value files.
                            type: string
                          repoURL:
                            description: The Git, Helm or OCI repository.
                            type: string
                          tagPrefix:
                            description: Limits a version range to the tags that start with this.
                            type: string
                          targetRevision:
                            description: A branch, tag or commit. Empty means HEAD.
                            type: string
                        required:
                        - repoURL
                        type: object
                      type: array
                  required:
                  - id
                  - deployedAt
                  type: object
                type: array
              observedAt:
                format: date-time
                type: string
              operationState:
                description: The running or the last operation.
                properties:
                  finishedAt:
                    description: Also set, while the phase is Running, between a failure and its retry.
                    format: date-time
                    type: string
                  message:
                    type: string
                  operation:
                    properties:
                      info:
                        description: Notes for people to read.
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                          required:
                          - name
                          - value
                          type: object
                        type: array
                      initiatedBy:
                        properties:
                          automated:
                            type: boolean
                          username:
                            type: string
                        type: object
                      retry:
                        description: How a failed sync is tried again.
                        properties:
                          backoff:
                            properties:
                              duration:
                                description: "The first pause: 5s if absent. A bare number is seconds."
                                type: string
                              factor:
                                description: "What each pause is multiplied by: 2 if absent."
                                format: int64
                                type: integer
                              maxDuration:
                                description: "The longest pause: 3m if absent."
                                type: string
                            type: object
                          limit:
                            description: The number of retries. Negative means no end.
                            format: int64
                            type: integer
                          refresh:
                            description: Retry with the latest revision, not the one that failed.
                            type: boolean
                        type: object
                      sync:
                        properties:
                          autoHealAttemptsCount:
                            description: How many self-heals in a row led to this one.
                            format: int64
                            type: integer
                          dryRun:
                            type: boolean
                          manifests:
                            description: Used in place of any source.
                            items:
                              type: string
                            type: array
                          prune:
                            type: boolean
                          resources:
                            description: Sync only these objects.
                            items:
                              properties:
                                group:
                                  type: string
                                kind:
                                  type: string
                                name:
                                  type: string
                                namespace:
                                  type: string
                              required:
                              - kind
                              - name
                              type: object
                            type: array
                          revision:
                            description: The spec's target revision if empty.
                            type: string
                          revisions:
                            items:
                              type: string
                            type: array
                          source:
                            description: Used in place of the spec's source, as a rollback does.
                            properties:
                              chart:
                                description: The chart's name, when the repository is a Helm repository.
                                type: string
                              directory:
                                description: Options for a directory of plain manifests.
                                properties:
                                  exclude:
                                    description: "A glob: skip the files that match."
                                    type: string
                                  include:
                                    description: "A glob: read only the files that match."
                                    type: string
                                  jsonnet:
                                    description: Inputs for Jsonnet files.
                                    properties:
                                      extVars:
                                        items:
                                          properties:
                                            code:
                                              type: boolean
                                            name:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - name
                                          - value
                                          type: object
                                        type: array
                                      libs:
                                        items:
                                          type: string
                                        type: array
                                      tlas:
                                        items:
                                          properties:
                                            code:
                                              type: boolean
                                            name:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - name
                                          - value
                                          type: object
                                        type: array
                                    type: object
                                  recurse:
                                    description: Also read the directories below.
                                    type: boolean
                                type: object
                              helm:
                                description: Options for `helm template`.
                                properties:
                                  apiVersions:
                                    description: The destination cluster's APIs if empty.
                                    items:
                                      type: string
                                    type: array
                                  fileParameters:
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        path:
                                          type: string
                                      type: object
                                    type: array
                                  ignoreMissingValueFiles:
                                    type: boolean
                                  kubeVersion:
                                    description: The destination cluster's version if empty.
                                    type: string
                                  namespace:
                                    description: The destination namespace if empty.
                                    type: string
                                  parameters:
                                    items:
                                      properties:
                                        forceString:
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      type: object
                                    type: array
                                  passCredentials:
                                    type: boolean
                                  releaseName:
                                    description: The application's name if empty.
                                    type: string
                                  skipCrds:
                                    type: boolean
                                  skipSchemaValidation:
                                    type: boolean
                                  skipTests:
                                    type: boolean
                                  valueFiles:
                                    items:
                                      type: string
                                    type: array
                                  values:
                                    description: Values as YAML text.
                                    type: string
                                  valuesObject:
                                    description: Values as an object. Used in place of `values` when both are set.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  version:
                                    type: string
                                type: object
                              kustomize:
                                description: Edits made to the kustomization before `kustomize build`.
                                properties:
                                  apiVersions:
                                    items:
                                      type: string
                                    type: array
                                  commonAnnotations:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  commonAnnotationsEnvsubst:
                                    type: boolean
                                  commonLabels:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  components:
                                    items:
                                      type: string
                                    type: array
                                  forceCommonAnnotations:
                                    type: boolean
                                  forceCommonLabels:
                                    type: boolean
                                  ignoreMissingComponents:
                                    type: boolean
                                  images:
                                    items:
                                      type: string
                                    type: array
                                  kubeVersion:
                                    type: string
                                  labelIncludeTemplates:
                                    type: boolean
                                  labelWithoutSelector:
                                    type: boolean
                                  namePrefix:
                                    type: string
                                  nameSuffix:
                                    type: string
                                  namespace:
                                    type: string
                                  patches:
                                    items:
                                      properties:
                                        options:
                                          additionalProperties:
                                            type: boolean
                                          type: object
                                        patch:
                                          type: string
                                        path:
                                          type: string
                                        target:
                                          properties:
                                            annotationSelector:
                                              type: string
                                            group:
                                              type: string
                                            kind:
                                              type: string
                                            labelSelector:
                                              type: string
                                            name:
                                              type: string
                                            namespace:
                                              type: string
                                            version:
                                              type: string
                                          type: object
                                      type: object
                                    type: array
                                  replicas:
                                    items:
                                      properties:
                                        count:
                                          x-kubernetes-int-or-string: true
                                        name:
                                          type: string
                                      required:
                                      - name
                                      - count
                                      type: object
                                    type: array
                                  version:
                                    type: string
                                type: object
                              name:
                                description: A name for people to read.
                                type: string
                              path:
                                description: A directory within the repository.
                                type: string
                              plugin:
                                description: Options for a config management plugin.
                                properties:
                                  env:
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  name:
                                    type: string
                                  parameters:
                                    items:
                                      properties:
                                        array:
                                          items:
                                            type: string
                                          type: array
                                        map:
                                          additionalProperties:
                                            type: string
                                          type: object
                                        name:
                                          type: string
                                        string:
                                          type: string
                                      type: object
                                    type: array
                                type: object
                              ref:
                                description: What other sources call this one in the paths of their value files.
                                type: string
                              repoURL:
                                description: The Git, Helm or OCI repository.
                                type: string
                              tagPrefix:
                                description: Limits a version range to the tags that start with this.
                                type: string
                              targetRevision:
                                description: A branch, tag or commit. Empty means HEAD.
                                type: string
                            required:
                            - repoURL
                            type: object
                          sources:
                            items:
                              description: A place in a repository, and the options for rendering it.
                              properties:
                                chart:
                                  description: The chart's name, when the repository is a Helm repository.
                                  type: string
                                directory:
                                  description: Options for a directory of plain manifests.
                                  properties:
                                    exclude:
                                      description: "A glob: skip the files that match."
                                      type: string
                                    include:
                                      description: "A glob: read only the files that match."
                                      type: string
                                    jsonnet:
                                      description: Inputs for Jsonnet files.
                                      properties:
                                        extVars:
                                          items:
                                            properties:
                                              code:
                                                type: boolean
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                        libs:
                                          items:
                                            type: string
                                          type: array
                                        tlas:
                                          items:
                                            properties:
                                              code:
                                                type: boolean
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                      type: object
                                    recurse:
                                      description: Also read the directories below.
                                      type: boolean
                                  type: object
                                helm:
                                  description: Options for `helm template`.
                                  properties:
                                    apiVersions:
                                      description: The destination cluster's APIs if empty.
                                      items:
                                        type: string
                                      type: array
                                    fileParameters:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          path:
                                            type: string
                                        type: object
                                      type: array
                                    ignoreMissingValueFiles:
                                      type: boolean
                                    kubeVersion:
                                      description: The destination cluster's version if empty.
                                      type: string
                                    namespace:
                                      description: The destination namespace if empty.
                                      type: string
                                    parameters:
                                      items:
                                        properties:
                                          forceString:
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        type: object
                                      type: array
                                    passCredentials:
                                      type: boolean
                                    releaseName:
                                      description: The application's name if empty.
                                      type: string
                                    skipCrds:
                                      type: boolean
                                    skipSchemaValidation:
                                      type: boolean
                                    skipTests:
                                      type: boolean
                                    valueFiles:
                                      items:
                                        type: string
                                      type: array
                                    values:
                                      description: Values as YAML text.
                                      type: string
                                    valuesObject:
                                      description: Values as an object. Used in place of `values` when both are set.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    version:
                                      type: string
                                  type: object
                                kustomize:
                                  description: Edits made to the kustomization before `kustomize build`.
                                  properties:
                                    apiVersions:
                                      items:
                                        type: string
                                      type: array
                                    commonAnnotations:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    commonAnnotationsEnvsubst:
                                      type: boolean
                                    commonLabels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    components:
                                      items:
                                        type: string
                                      type: array
                                    forceCommonAnnotations:
                                      type: boolean
                                    forceCommonLabels:
                                      type: boolean
                                    ignoreMissingComponents:
                                      type: boolean
                                    images:
                                      items:
                                        type: string
                                      type: array
                                    kubeVersion:
                                      type: string
                                    labelIncludeTemplates:
                                      type: boolean
                                    labelWithoutSelector:
                                      type: boolean
                                    namePrefix:
                                      type: string
                                    nameSuffix:
                                      type: string
                                    namespace:
                                      type: string
                                    patches:
                                      items:
                                        properties:
                                          options:
                                            additionalProperties:
                                              type: boolean
                                            type: object
                                          patch:
                                            type: string
                                          path:
                                            type: string
                                          target:
                                            properties:
                                              annotationSelector:
                                                type: string
                                              group:
                                                type: string
                                              kind:
                                                type: string
                                              labelSelector:
                                                type: string
                                              name:
                                                type: string
                                              namespace:
                                                type: string
                                              version:
                                                type: string
                                            type: object
                                        type: object
                                      type: array
                                    replicas:
                                      items:
                                        properties:
                                          count:
                                            x-kubernetes-int-or-string: true
                                          name:
                                            type: string
                                        required:
                                        - name
                                        - count
                                        type: object
                                      type: array
                                    version:
                                      type: string
                                  type: object
                                name:
                                  description: A name for people to read.
                                  type: string
                                path:
                                  description: A directory within the repository.
                                  type: string
                                plugin:
                                  description: Options for a config management plugin.
                                  properties:
                                    env:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    name:
                                      type: string
                                    parameters:
                                      items:
                                        properties:
                                          array:
                                            items:
                                              type: string
                                            type: array
                                          map:
                                            additionalProperties:
                                              type: string
                                            type: object
                                          name:
                                            type: string
                                          string:
                                            type: string
                                        type: object
                                      type: array
                                  type: object
                                ref:
                                  description: What other sources call this one in the paths of their value files.
                                  type: string
                                repoURL:
                                  description: The Git, Helm or OCI repository.
                                  type: string
                                tagPrefix:
                                  description: Limits a version range to the tags that start with this.
                                  type: string
                                targetRevision:
                                  description: A branch, tag or commit. Empty means HEAD.
                                  type: string
                              required:
                              - repoURL
                              type: object
                            type: array
                          syncOptions:
                            description: Options such as `Prune=false`. Matching is exact and case-sensitive.
                            items:
                              type: string
                            type: array
                          syncStrategy:
                            description: "`apply` runs no hooks; `hook`, the default, does."
                            properties:
                              apply:
                                properties:
                                  force:
                                    description: Delete and create an object that cannot be updated.
                                    type: boolean
                                type: object
                              hook:
                                properties:
                                  force:
                                    description: Delete and create an object that cannot be updated.
                                    type: boolean
                                type: object
                            type: object
                        type: object
                    type: object
                  phase:
                    type: string
                  retryCount:
                    format: int64
                    type: integer
                  startedAt:
                    format: date-time
                    type: string
                  syncResult:
                    properties:
                      managedNamespaceMetadata:
                        description: Labels and annotations for the namespace that `CreateNamespace=true` makes.
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            type: object
                          labels:
                            additionalProperties:
                              type: string
                            type: object
                        type: object
                      resources:
                        items:
                          properties:
                            group:
                              type: string
                            hookPhase:
                              description: The task's progress, whether it is a hook or not.
                              type: string
                            hookType:
                              description: Empty unless the object is a hook.
                              type: string
                            images:
                              items:
                                type: string
                              type: array
                            kind:
                              type: string
                            message:
                              type: string
                            name:
                              type: string
                            namespace:
                              type: string
                            status:
                              type: string
                            syncPhase:
                              type: string
                            version:
                              type: string
                          required:
                          - group
                          - version
                          - kind
                          - namespace
                          - name
                          type: object
                        type: array
                      revision:
                        type: string
                      revisions:
                        items:
                          type: string
                        type: array
                      source:
                        description: A place in a repository, and the options for rendering it.
                        properties:
                          chart:
                            description: The chart's name, when the repository is a Helm repository.
                            type: string
                          directory:
                            description: Options for a directory of plain manifests.
                            properties:
                              exclude:
                                description: "A glob: skip the files that match."
                                type: string
                              include:
                                description: "A glob: read only the files that match."
                                type: string
                              jsonnet:
                                description: Inputs for Jsonnet files.
                                properties:
                                  extVars:
                                    items:
                                      properties:
                                        code:
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  libs:
                                    items:
                                      type: string
                                    type: array
                                  tlas:
                                    items:
                                      properties:
                                        code:
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                type: object
                              recurse:
                                description: Also read the directories below.
                                type: boolean
                            type: object
                          helm:
                            description: Options for `helm template`.
                            properties:
                              apiVersions:
                                description: The destination cluster's APIs if empty.
                                items:
                                  type: string
                                type: array
                              fileParameters:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    path:
                                      type: string
                                  type: object
                                type: array
                              ignoreMissingValueFiles:
                                type: boolean
                              kubeVersion:
                                description: The destination cluster's version if empty.
                                type: string
                              namespace:
                                description: The destination namespace if empty.
                                type: string
                              parameters:
                                items:
                                  properties:
                                    forceString:
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  type: object
                                type: array
                              passCredentials:
                                type: boolean
                              releaseName:
                                description: The application's name if empty.
                                type: string
                              skipCrds:
                                type: boolean
                              skipSchemaValidation:
                                type: boolean
                              skipTests:
                                type: boolean
                              valueFiles:
                                items:
                                  type: string
                                type: array
                              values:
                                description: Values as YAML text.
                                type: string
                              valuesObject:
                                description: Values as an object. Used in place of `values` when both are set.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              version:
                                type: string
                            type: object
                          kustomize:
                            description: Edits made to the kustomization before `kustomize build`.
                            properties:
                              apiVersions:
                                items:
                                  type: string
                                type: array
                              commonAnnotations:
                                additionalProperties:
                                  type: string
                                type: object
                              commonAnnotationsEnvsubst:
                                type: boolean
                              commonLabels:
                                additionalProperties:
                                  type: string
                                type: object
                              components:
                                items:
                                  type: string
                                type: array
                              forceCommonAnnotations:
                                type: boolean
                              forceCommonLabels:
                                type: boolean
                              ignoreMissingComponents:
                                type: boolean
                              images:
                                items:
                                  type: string
                                type: array
                              kubeVersion:
                                type: string
                              labelIncludeTemplates:
                                type: boolean
                              labelWithoutSelector:
                                type: boolean
                              namePrefix:
                                type: string
                              nameSuffix:
                                type: string
                              namespace:
                                type: string
                              patches:
                                items:
                                  properties:
                                    options:
                                      additionalProperties:
                                        type: boolean
                                      type: object
                                    patch:
                                      type: string
                                    path:
                                      type: string
                                    target:
                                      properties:
                                        annotationSelector:
                                          type: string
                                        group:
                                          type: string
                                        kind:
                                          type: string
                                        labelSelector:
                                          type: string
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                        version:
                                          type: string
                                      type: object
                                  type: object
                                type: array
                              replicas:
                                items:
                                  properties:
                                    count:
                                      x-kubernetes-int-or-string: true
                                    name:
                                      type: string
                                  required:
                                  - name
                                  - count
                                  type: object
                                type: array
                              version:
                                type: string
                            type: object
                          name:
                            description: A name for people to read.
                            type: string
                          path:
                            description: A directory within the repository.
                            type: string
                          plugin:
                            description: Options for a config management plugin.
                            properties:
                              env:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              name:
                                type: string
                              parameters:
                                items:
                                  properties:
                                    array:
                                      items:
                                        type: string
                                      type: array
                                    map:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    name:
                                      type: string
                                    string:
                                      type: string
                                  type: object
                                type: array
                            type: object
                          ref:
                            description: What other sources call this one in the paths of their value files.
                            type: string
                          repoURL:
                            description: The Git, Helm or OCI repository.
                            type: string
                          tagPrefix:
                            description: Limits a version range to the tags that start with this.
                            type: string
                          targetRevision:
                            description: A branch, tag or commit. Empty means HEAD.
                            type: string
                        required:
                        - repoURL
                        type: object
                      sources:
                        items:
                          description: A place in a repository, and the options for rendering it.
                          properties:
                            chart:
                              description: The chart's name, when the repository is a Helm repository.
                              type: string
                            directory:
                              description: Options for a directory of plain manifests.
                              properties:
                                exclude:
                                  description: "A glob: skip the files that match."
                                  type: string
                                include:
                                  description: "A glob: read only the files that match."
                                  type: string
                                jsonnet:
                                  description: Inputs for Jsonnet files.
                                  properties:
                                    extVars:
                                      items:
                                        properties:
                                          code:
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    libs:
                                      items:
                                        type: string
                                      type: array
                                    tlas:
                                      items:
                                        properties:
                                          code:
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                  type: object
                                recurse:
                                  description: Also read the directories below.
                                  type: boolean
                              type: object
                            helm:
                              description: Options for `helm template`.
                              properties:
                                apiVersions:
                                  description: The destination cluster's APIs if empty.
                                  items:
                                    type: string
                                  type: array
                                fileParameters:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      path:
                                        type: string
                                    type: object
                                  type: array
                                ignoreMissingValueFiles:
                                  type: boolean
                                kubeVersion:
                                  description: The destination cluster's version if empty.
                                  type: string
                                namespace:
                                  description: The destination namespace if empty.
                                  type: string
                                parameters:
                                  items:
                                    properties:
                                      forceString:
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    type: object
                                  type: array
                                passCredentials:
                                  type: boolean
                                releaseName:
                                  description: The application's name if empty.
                                  type: string
                                skipCrds:
                                  type: boolean
                                skipSchemaValidation:
                                  type: boolean
                                skipTests:
                                  type: boolean
                                valueFiles:
                                  items:
                                    type: string
                                  type: array
                                values:
                                  description: Values as YAML text.
                                  type: string
                                valuesObject:
                                  description: Values as an object. Used in place of `values` when both are set.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                version:
                                  type: string
                              type: object
                            kustomize:
                              description: Edits made to the kustomization before `kustomize build`.
                              properties:
                                apiVersions:
                                  items:
                                    type: string
                                  type: array
                                commonAnnotations:
                                  additionalProperties:
                                    type: string
                                  type: object
                                commonAnnotationsEnvsubst:
                                  type: boolean
                                commonLabels:
                                  additionalProperties:
                                    type: string
                                  type: object
                                components:
                                  items:
                                    type: string
                                  type: array
                                forceCommonAnnotations:
                                  type: boolean
                                forceCommonLabels:
                                  type: boolean
                                ignoreMissingComponents:
                                  type: boolean
                                images:
                                  items:
                                    type: string
                                  type: array
                                kubeVersion:
                                  type: string
                                labelIncludeTemplates:
                                  type: boolean
                                labelWithoutSelector:
                                  type: boolean
                                namePrefix:
                                  type: string
                                nameSuffix:
                                  type: string
                                namespace:
                                  type: string
                                patches:
                                  items:
                                    properties:
                                      options:
                                        additionalProperties:
                                          type: boolean
                                        type: object
                                      patch:
                                        type: string
                                      path:
                                        type: string
                                      target:
                                        properties:
                                          annotationSelector:
                                            type: string
                                          group:
                                            type: string
                                          kind:
                                            type: string
                                          labelSelector:
                                            type: string
                                          name:
                                            type: string
                                          namespace:
                                            type: string
                                          version:
                                            type: string
                                        type: object
                                    type: object
                                  type: array
                                replicas:
                                  items:
                                    properties:
                                      count:
                                        x-kubernetes-int-or-string: true
                                      name:
                                        type: string
                                    required:
                                    - name
                                    - count
                                    type: object
                                  type: array
                                version:
                                  type: string
                              type: object
                            name:
                              description: A name for people to read.
                              type: string
                            path:
                              description: A directory within the repository.
                              type: string
                            plugin:
                              description: Options for a config management plugin.
                              properties:
                                env:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                name:
                                  type: string
                                parameters:
                                  items:
                                    properties:
                                      array:
                                        items:
                                          type: string
                                        type: array
                                      map:
                                        additionalProperties:
                                          type: string
                                        type: object
                                      name:
                                        type: string
                                      string:
                                        type: string
                                    type: object
                                  type: array
                              type: object
                            ref:
                              description: What other sources call this one in the paths of their value files.
                              type: string
                            repoURL:
                              description: The Git, Helm or OCI repository.
                              type: string
                            tagPrefix:
                              description: Limits a version range to the tags that start with this.
                              type: string
                            targetRevision:
                              description: A branch, tag or commit. Empty means HEAD.
                              type: string
                          required:
                          - repoURL
                          type: object
                        type: array
                    required:
                    - revision
                    type: object
                required:
                - operation
                - phase
                - startedAt
                type: object
              reconciledAt:
                description: When a comparison last changed this status, or was asked for.
                format: date-time
                type: string
              resourceHealthSource:
                type: string
              resources:
                items:
                  properties:
                    group:
                      type: string
                    health:
                      properties:
                        lastTransitionTime:
                          format: date-time
                          type: string
                        message:
                          type: string
                        status:
                          type: string
                      type: object
                    hook:
                      type: boolean
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    requiresDeletionConfirmation:
                      type: boolean
                    requiresPruning:
                      type: boolean
                    status:
                      description: Absent for a hook.
                      type: string
                    syncWave:
                      format: int64
                      type: integer
                    version:
                      type: string
                  type: object
                type: array
              sourceHydrator:
                properties:
                  currentOperation:
                    properties:
                      drySHA:
                        type: string
                      finishedAt:
                        format: date-time
                        type: string
                      hydratedSHA:
                        type: string
                      message:
                        type: string
                      phase:
                        type: string
                      sourceHydrator:
                        description: Renders one branch and commits the result to another, which is the one synced.
                        properties:
                          drySource:
                            properties:
                              directory:
                                description: Options for a directory of plain manifests.
                                properties:
                                  exclude:
                                    description: "A glob: skip the files that match."
                                    type: string
                                  include:
                                    description: "A glob: read only the files that match."
                                    type: string
                                  jsonnet:
                                    description: Inputs for Jsonnet files.
                                    properties:
                                      extVars:
                                        items:
                                          properties:
                                            code:
                                              type: boolean
                                            name:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - name
                                          - value
                                          type: object
                                        type: array
                                      libs:
                                        items:
                                          type: string
                                        type: array
                                      tlas:
                                        items:
                                          properties:
                                            code:
                                              type: boolean
                                            name:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - name
                                          - value
                                          type: object
                                        type: array
                                    type: object
                                  recurse:
                                    description: Also read the directories below.
                                    type: boolean
                                type: object
                              helm:
                                description: Options for `helm template`.
                                properties:
                                  apiVersions:
                                    description: The destination cluster's APIs if empty.
                                    items:
                                      type: string
                                    type: array
                                  fileParameters:
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        path:
                                          type: string
                                      type: object
                                    type: array
                                  ignoreMissingValueFiles:
                                    type: boolean
                                  kubeVersion:
                                    description: The destination cluster's version if empty.
                                    type: string
                                  namespace:
                                    description: The destination namespace if empty.
                                    type: string
                                  parameters:
                                    items:
                                      properties:
                                        forceString:
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      type: object
                                    type: array
                                  passCredentials:
                                    type: boolean
                                  releaseName:
                                    description: The application's name if empty.
                                    type: string
                                  skipCrds:
                                    type: boolean
                                  skipSchemaValidation:
                                    type: boolean
                                  skipTests:
                                    type: boolean
                                  valueFiles:
                                    items:
                                      type: string
                                    type: array
                                  values:
                                    description: Values as YAML text.
                                    type: string
                                  valuesObject:
                                    description: Values as an object. Used in place of `values` when both are set.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  version:
                                    type: string
                                type: object
                              kustomize:
                                description: Edits made to the kustomization before `kustomize build`.
                                properties:
                                  apiVersions:
                                    items:
                                      type: string
                                    type: array
                                  commonAnnotations:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  commonAnnotationsEnvsubst:
                                    type: boolean
                                  commonLabels:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  components:
                                    items:
                                      type: string
                                    type: array
                                  forceCommonAnnotations:
                                    type: boolean
                                  forceCommonLabels:
                                    type: boolean
                                  ignoreMissingComponents:
                                    type: boolean
                                  images:
                                    items:
                                      type: string
                                    type: array
                                  kubeVersion:
                                    type: string
                                  labelIncludeTemplates:
                                    type: boolean
                                  labelWithoutSelector:
                                    type: boolean
                                  namePrefix:
                                    type: string
                                  nameSuffix:
                                    type: string
                                  namespace:
                                    type: string
                                  patches:
                                    items:
                                      properties:
                                        options:
                                          additionalProperties:
                                            type: boolean
                                          type: object
                                        patch:
                                          type: string
                                        path:
                                          type: string
                                        target:
                                          properties:
                                            annotationSelector:
                                              type: string
                                            group:
                                              type: string
                                            kind:
                                              type: string
                                            labelSelector:
                                              type: string
                                            name:
                                              type: string
                                            namespace:
                                              type: string
                                            version:
                                              type: string
                                          type: object
                                      type: object
                                    type: array
                                  replicas:
                                    items:
                                      properties:
                                        count:
                                          x-kubernetes-int-or-string: true
                                        name:
                                          type: string
                                      required:
                                      - name
                                      - count
                                      type: object
                                    type: array
                                  version:
                                    type: string
                                type: object
                              path:
                                type: string
                              plugin:
                                description: Options for a config management plugin.
                                properties:
                                  env:
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  name:
                                    type: string
                                  parameters:
                                    items:
                                      properties:
                                        array:
                                          items:
                                            type: string
                                          type: array
                                        map:
                                          additionalProperties:
                                            type: string
                                          type: object
                                        name:
                                          type: string
                                        string:
                                          type: string
                                      type: object
                                    type: array
                                type: object
                              repoURL:
                                type: string
                              targetRevision:
                                type: string
                            required:
                            - repoURL
                            - targetRevision
                            - path
                            type: object
                          hydrateTo:
                            properties:
                              targetBranch:
                                type: string
                            required:
                            - targetBranch
                            type: object
                          syncSource:
                            properties:
                              path:
                                type: string
                              repoURL:
                                type: string
                              targetBranch:
                                type: string
                            required:
                            - targetBranch
                            - path
                            type: object
                        required:
                        - drySource
                        - syncSource
                        type: object
                      startedAt:
                        format: date-time
                        type: string
                    required:
                    - phase
                    - message
                    type: object
                  lastComparedDryRevision:
                    type: string
                  lastSuccessfulOperation:
                    properties:
                      drySHA:
                        type: string
                      hydratedSHA:
                        type: string
                      sourceHydrator:
                        description: Renders one branch and commits the result to another, which is the one synced.
                        properties:
                          drySource:
                            properties:
                              directory:
                                description: Options for a directory of plain manifests.
                                properties:
                                  exclude:
                                    description: "A glob: skip the files that match."
                                    type: string
                                  include:
                                    description: "A glob: read only the files that match."
                                    type: string
                                  jsonnet:
                                    description: Inputs for Jsonnet files.
                                    properties:
                                      extVars:
                                        items:
                                          properties:
                                            code:
                                              type: boolean
                                            name:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - name
                                          - value
                                          type: object
                                        type: array
                                      libs:
                                        items:
                                          type: string
                                        type: array
                                      tlas:
                                        items:
                                          properties:
                                            code:
                                              type: boolean
                                            name:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - name
                                          - value
                                          type: object
                                        type: array
                                    type: object
                                  recurse:
                                    description: Also read the directories below.
                                    type: boolean
                                type: object
                              helm:
                                description: Options for `helm template`.
                                properties:
                                  apiVersions:
                                    description: The destination cluster's APIs if empty.
                                    items:
                                      type: string
                                    type: array
                                  fileParameters:
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        path:
                                          type: string
                                      type: object
                                    type: array
                                  ignoreMissingValueFiles:
                                    type: boolean
                                  kubeVersion:
                                    description: The destination cluster's version if empty.
                                    type: string
                                  namespace:
                                    description: The destination namespace if empty.
                                    type: string
                                  parameters:
                                    items:
                                      properties:
                                        forceString:
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      type: object
                                    type: array
                                  passCredentials:
                                    type: boolean
                                  releaseName:
                                    description: The application's name if empty.
                                    type: string
                                  skipCrds:
                                    type: boolean
                                  skipSchemaValidation:
                                    type: boolean
                                  skipTests:
                                    type: boolean
                                  valueFiles:
                                    items:
                                      type: string
                                    type: array
                                  values:
                                    description: Values as YAML text.
                                    type: string
                                  valuesObject:
                                    description: Values as an object. Used in place of `values` when both are set.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  version:
                                    type: string
                                type: object
                              kustomize:
                                description: Edits made to the kustomization before `kustomize build`.
                                properties:
                                  apiVersions:
                                    items:
                                      type: string
                                    type: array
                                  commonAnnotations:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  commonAnnotationsEnvsubst:
                                    type: boolean
                                  commonLabels:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  components:
                                    items:
                                      type: string
                                    type: array
                                  forceCommonAnnotations:
                                    type: boolean
                                  forceCommonLabels:
                                    type: boolean
                                  ignoreMissingComponents:
                                    type: boolean
                                  images:
                                    items:
                                      type: string
                                    type: array
                                  kubeVersion:
                                    type: string
                                  labelIncludeTemplates:
                                    type: boolean
                                  labelWithoutSelector:
                                    type: boolean
                                  namePrefix:
                                    type: string
                                  nameSuffix:
                                    type: string
                                  namespace:
                                    type: string
                                  patches:
                                    items:
                                      properties:
                                        options:
                                          additionalProperties:
                                            type: boolean
                                          type: object
                                        patch:
                                          type: string
                                        path:
                                          type: string
                                        target:
                                          properties:
                                            annotationSelector:
                                              type: string
                                            group:
                                              type: string
                                            kind:
                                              type: string
                                            labelSelector:
                                              type: string
                                            name:
                                              type: string
                                            namespace:
                                              type: string
                                            version:
                                              type: string
                                          type: object
                                      type: object
                                    type: array
                                  replicas:
                                    items:
                                      properties:
                                        count:
                                          x-kubernetes-int-or-string: true
                                        name:
                                          type: string
                                      required:
                                      - name
                                      - count
                                      type: object
                                    type: array
                                  version:
                                    type: string
                                type: object
                              path:
                                type: string
                              plugin:
                                description: Options for a config management plugin.
                                properties:
                                  env:
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  name:
                                    type: string
                                  parameters:
                                    items:
                                      properties:
                                        array:
                                          items:
                                            type: string
                                          type: array
                                        map:
                                          additionalProperties:
                                            type: string
                                          type: object
                                        name:
                                          type: string
                                        string:
                                          type: string
                                      type: object
                                    type: array
                                type: object
                              repoURL:
                                type: string
                              targetRevision:
                                type: string
                            required:
                            - repoURL
                            - targetRevision
                            - path
                            type: object
                          hydrateTo:
                            properties:
                              targetBranch:
                                type: string
                            required:
                            - targetBranch
                            type: object
                          syncSource:
                            properties:
                              path:
                                type: string
                              repoURL:
                                type: string
                              targetBranch:
                                type: string
                            required:
                            - targetBranch
                            - path
                            type: object
                        required:
                        - drySource
                        - syncSource
                        type: object
                    type: object
                type: object
              sourceType:
                type: string
              sourceTypes:
                items:
                  type: string
                type: array
              summary:
                properties:
                  externalURLs:
                    items:
                      type: string
                    type: array
                  images:
                    items:
                      type: string
                    type: array
                  isAppOfApps:
                    type: boolean
                type: object
              sync:
                description: Whether the cluster equals the source.
                properties:
                  comparedTo:
                    properties:
                      destination:
                        description: A cluster, by URL or by name, and a namespace in it.
                        properties:
                          name:
                            type: string
                          namespace:
                            description: Given to the objects that name no namespace themselves.
                            type: string
                          server:
                            type: string
                        type: object
                      ignoreDifferences:
                        items:
                          description: Fields of matching objects that do not count as drift.
                          properties:
                            group:
                              type: string
                            jqPathExpressions:
                              items:
                                type: string
                              type: array
                            jsonPointers:
                              items:
                                type: string
                              type: array
                            kind:
                              type: string
                            managedFieldsManagers:
                              items:
                                type: string
                              type: array
                            name:
                              type: string
                            namespace:
                              type: string
                          required:
                          - kind
                          type: object
                        type: array
                      source:
                        description: A place in a repository, and the options for rendering it.
                        properties:
                          chart:
                            description: The chart's name, when the repository is a Helm repository.
                            type: string
                          directory:
                            description: Options for a directory of plain manifests.
                            properties:
                              exclude:
                                description: "A glob: skip the files that match."
                                type: string
                              include:
                                description: "A glob: read only the files that match."
                                type: string
                              jsonnet:
                                description: Inputs for Jsonnet files.
                                properties:
                                  extVars:
                                    items:
                                      properties:
                                        code:
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  libs:
                                    items:
                                      type: string
                                    type: array
                                  tlas:
                                    items:
                                      properties:
                                        code:
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                type: object
                              recurse:
                                description: Also read the directories below.
                                type: boolean
                            type: object
                          helm:
                            description: Options for `helm template`.
                            properties:
                              apiVersions:
                                description: The destination cluster's APIs if empty.
                                items:
                                  type: string
                                type: array
                              fileParameters:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    path:
                                      type: string
                                  type: object
                                type: array
                              ignoreMissingValueFiles:
                                type: boolean
                              kubeVersion:
                                description: The destination cluster's version if empty.
                                type: string
                              namespace:
                                description: The destination namespace if empty.
                                type: string
                              parameters:
                                items:
                                  properties:
                                    forceString:
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  type: object
                                type: array
                              passCredentials:
                                type: boolean
                              releaseName:
                                description: The application's name if empty.
                                type: string
                              skipCrds:
                                type: boolean
                              skipSchemaValidation:
                                type: boolean
                              skipTests:
                                type: boolean
                              valueFiles:
                                items:
                                  type: string
                                type: array
                              values:
                                description: Values as YAML text.
                                type: string
                              valuesObject:
                                description: Values as an object. Used in place of `values` when both are set.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              version:
                                type: string
                            type: object
                          kustomize:
                            description: Edits made to the kustomization before `kustomize build`.
                            properties:
                              apiVersions:
                                items:
                                  type: string
                                type: array
                              commonAnnotations:
                                additionalProperties:
                                  type: string
                                type: object
                              commonAnnotationsEnvsubst:
                                type: boolean
                              commonLabels:
                                additionalProperties:
                                  type: string
                                type: object
                              components:
                                items:
                                  type: string
                                type: array
                              forceCommonAnnotations:
                                type: boolean
                              forceCommonLabels:
                                type: boolean
                              ignoreMissingComponents:
                                type: boolean
                              images:
                                items:
                                  type: string
                                type: array
                              kubeVersion:
                                type: string
                              labelIncludeTemplates:
                                type: boolean
                              labelWithoutSelector:
                                type: boolean
                              namePrefix:
                                type: string
                              nameSuffix:
                                type: string
                              namespace:
                                type: string
                              patches:
                                items:
                                  properties:
                                    options:
                                      additionalProperties:
                                        type: boolean
                                      type: object
                                    patch:
                                      type: string
                                    path:
                                      type: string
                                    target:
                                      properties:
                                        annotationSelector:
                                          type: string
                                        group:
                                          type: string
                                        kind:
                                          type: string
                                        labelSelector:
                                          type: string
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                        version:
                                          type: string
                                      type: object
                                  type: object
                                type: array
                              replicas:
                                items:
                                  properties:
                                    count:
                                      x-kubernetes-int-or-string: true
                                    name:
                                      type: string
                                  required:
                                  - name
                                  - count
                                  type: object
                                type: array
                              version:
                                type: string
                            type: object
                          name:
                            description: A name for people to read.
                            type: string
                          path:
                            description: A directory within the repository.
                            type: string
                          plugin:
                            description: Options for a config management plugin.
                            properties:
                              env:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              name:
                                type: string
                              parameters:
                                items:
                                  properties:
                                    array:
                                      items:
                                        type: string
                                      type: array
                                    map:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    name:
                                      type: string
                                    string:
                                      type: string
                                  type: object
                                type: array
                            type: object
                          ref:
                            description: What other sources call this one in the paths of their value files.
                            type: string
                          repoURL:
                            description: The Git, Helm or OCI repository.
                            type: string
                          tagPrefix:
                            description: Limits a version range to the tags that start with this.
                            type: string
                          targetRevision:
                            description: A branch, tag or commit. Empty means HEAD.
                            type: string
                        required:
                        - repoURL
                        type: object
                      sources:
                        items:
                          description: A place in a repository, and the options for rendering it.
                          properties:
                            chart:
                              description: The chart's name, when the repository is a Helm repository.
                              type: string
                            directory:
                              description: Options for a directory of plain manifests.
                              properties:
                                exclude:
                                  description: "A glob: skip the files that match."
                                  type: string
                                include:
                                  description: "A glob: read only the files that match."
                                  type: string
                                jsonnet:
                                  description: Inputs for Jsonnet files.
                                  properties:
                                    extVars:
                                      items:
                                        properties:
                                          code:
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    libs:
                                      items:
                                        type: string
                                      type: array
                                    tlas:
                                      items:
                                        properties:
                                          code:
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                  type: object
                                recurse:
                                  description: Also read the directories below.
                                  type: boolean
                              type: object
                            helm:
                              description: Options for `helm template`.
                              properties:
                                apiVersions:
                                  description: The destination cluster's APIs if empty.
                                  items:
                                    type: string
                                  type: array
                                fileParameters:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      path:
                                        type: string
                                    type: object
                                  type: array
                                ignoreMissingValueFiles:
                                  type: boolean
                                kubeVersion:
                                  description: The destination cluster's version if empty.
                                  type: string
                                namespace:
                                  description: The destination namespace if empty.
                                  type: string
                                parameters:
                                  items:
                                    properties:
                                      forceString:
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    type: object
                                  type: array
                                passCredentials:
                                  type: boolean
                                releaseName:
                                  description: The application's name if empty.
                                  type: string
                                skipCrds:
                                  type: boolean
                                skipSchemaValidation:
                                  type: boolean
                                skipTests:
                                  type: boolean
                                valueFiles:
                                  items:
                                    type: string
                                  type: array
                                values:
                                  description: Values as YAML text.
                                  type: string
                                valuesObject:
                                  description: Values as an object. Used in place of `values` when both are set.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                version:
                                  type: string
                              type: object
                            kustomize:
                              description: Edits made to the kustomization before `kustomize build`.
                              properties:
                                apiVersions:
                                  items:
                                    type: string
                                  type: array
                                commonAnnotations:
                                  additionalProperties:
                                    type: string
                                  type: object
                                commonAnnotationsEnvsubst:
                                  type: boolean
                                commonLabels:
                                  additionalProperties:
                                    type: string
                                  type: object
                                components:
                                  items:
                                    type: string
                                  type: array
                                forceCommonAnnotations:
                                  type: boolean
                                forceCommonLabels:
                                  type: boolean
                                ignoreMissingComponents:
                                  type: boolean
                                images:
                                  items:
                                    type: string
                                  type: array
                                kubeVersion:
                                  type: string
                                labelIncludeTemplates:
                                  type: boolean
                                labelWithoutSelector:
                                  type: boolean
                                namePrefix:
                                  type: string
                                nameSuffix:
                                  type: string
                                namespace:
                                  type: string
                                patches:
                                  items:
                                    properties:
                                      options:
                                        additionalProperties:
                                          type: boolean
                                        type: object
                                      patch:
                                        type: string
                                      path:
                                        type: string
                                      target:
                                        properties:
                                          annotationSelector:
                                            type: string
                                          group:
                                            type: string
                                          kind:
                                            type: string
                                          labelSelector:
                                            type: string
                                          name:
                                            type: string
                                          namespace:
                                            type: string
                                          version:
                                            type: string
                                        type: object
                                    type: object
                                  type: array
                                replicas:
                                  items:
                                    properties:
                                      count:
                                        x-kubernetes-int-or-string: true
                                      name:
                                        type: string
                                    required:
                                    - name
                                    - count
                                    type: object
                                  type: array
                                version:
                                  type: string
                              type: object
                            name:
                              description: A name for people to read.
                              type: string
                            path:
                              description: A directory within the repository.
                              type: string
                            plugin:
                              description: Options for a config management plugin.
                              properties:
                                env:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                name:
                                  type: string
                                parameters:
                                  items:
                                    properties:
                                      array:
                                        items:
                                          type: string
                                        type: array
                                      map:
                                        additionalProperties:
                                          type: string
                                        type: object
                                      name:
                                        type: string
                                      string:
                                        type: string
                                    type: object
                                  type: array
                              type: object
                            ref:
                              description: What other sources call this one in the paths of their value files.
                              type: string
                            repoURL:
                              description: The Git, Helm or OCI repository.
                              type: string
                            tagPrefix:
                              description: Limits a version range to the tags that start with this.
                              type: string
                            targetRevision:
                              description: A branch, tag or commit. Empty means HEAD.
                              type: string
                          required:
                          - repoURL
                          type: object
                        type: array
                    required:
                    - destination
                    type: object
                  revision:
                    type: string
                  revisions:
                    items:
                      type: string
                    type: array
                  status:
                    type: string
                required:
                - status
                type: object
            type: object
        required:
        - metadata
        - spec
        type: object
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/name: appprojects.argoproj.io
    app.kubernetes.io/part-of: argocd
  name: appprojects.argoproj.io
spec:
  group: argoproj.io
  names:
    kind: AppProject
    listKind: AppProjectList
    plural: appprojects
    shortNames:
    - appproj
    - appprojs
    singular: appproject
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Limits on what a group of applications may deploy, where and when.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              clusterResourceBlacklist:
                items:
                  properties:
                    group:
                      type: string
                    kind:
                      type: string
                    name:
                      description: A glob. Empty matches any name.
                      type: string
                  required:
                  - group
                  - kind
                  type: object
                type: array
              clusterResourceWhitelist:
                description: "The cluster-scoped kinds allowed: none if absent."
                items:
                  properties:
                    group:
                      type: string
                    kind:
                      type: string
                    name:
                      description: A glob. Empty matches any name.
                      type: string
                  required:
                  - group
                  - kind
                  type: object
                type: array
              description:
                type: string
              destinationServiceAccounts:
                items:
                  properties:
                    defaultServiceAccount:
                      type: string
                    namespace:
                      type: string
                    server:
                      type: string
                  required:
                  - server
                  - defaultServiceAccount
                  type: object
                type: array
              destinations:
                description: Globs of the clusters and namespaces allowed. A leading `!` denies.
                items:
                  description: A cluster, by URL or by name, and a namespace in it.
                  properties:
                    name:
                      type: string
                    namespace:
                      description: Given to the objects that name no namespace themselves.
                      type: string
                    server:
                      type: string
                  type: object
                type: array
              namespaceResourceBlacklist:
                items:
                  properties:
                    group:
                      type: string
                    kind:
                      type: string
                  required:
                  - group
                  - kind
                  type: object
                type: array
              namespaceResourceWhitelist:
                description: "The namespaced kinds allowed: all if absent."
                items:
                  properties:
                    group:
                      type: string
                    kind:
                      type: string
                  required:
                  - group
                  - kind
                  type: object
                type: array
              orphanedResources:
                description: Look for objects in the destination namespace that belong to no application.
                properties:
                  ignore:
                    items:
                      properties:
                        group:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                      type: object
                    type: array
                  warn:
                    type: boolean
                type: object
              permitOnlyProjectScopedClusters:
                type: boolean
              roles:
                items:
                  properties:
                    description:
                      type: string
                    groups:
                      items:
                        type: string
                      type: array
                    jwtTokens:
                      items:
                        properties:
                          exp:
                            format: int64
                            type: integer
                          iat:
                            format: int64
                            type: integer
                          id:
                            type: string
                        required:
                        - iat
                        type: object
                      type: array
                    name:
                      type: string
                    policies:
                      items:
                        type: string
                      type: array
                  required:
                  - name
                  type: object
                type: array
              signatureKeys:
                items:
                  properties:
                    keyID:
                      type: string
                  required:
                  - keyID
                  type: object
                type: array
              sourceIntegrity:
                properties:
                  git:
                    properties:
                      policies:
                        items:
                          properties:
                            gpg:
                              properties:
                                keys:
                                  items:
                                    type: string
                                  type: array
                                mode:
                                  type: string
                              required:
                              - mode
                              - keys
                              type: object
                            repos:
                              items:
                                properties:
                                  url:
                                    type: string
                                required:
                                - url
                                type: object
                              type: array
                          required:
                          - repos
                          - gpg
                          type: object
                        type: array
                    required:
                    - policies
                    type: object
                required:
                - git
                type: object
              sourceNamespaces:
                description: Further namespaces whose Applications may use this project.
                items:
                  type: string
                type: array
              sourceRepos:
                description: Globs of the repositories allowed. A leading `!` denies.
                items:
                  type: string
                type: array
              syncWindows:
                items:
                  description: A recurring time in which syncs are allowed or denied.
                  properties:
                    andOperator:
                      description: An application must match all the lists given, not just one.
                      type: boolean
                    applications:
                      items:
                        type: string
                      type: array
                    clusters:
                      items:
                        type: string
                      type: array
                    description:
                      type: string
                    duration:
                      type: string
                    kind:
                      description: "`allow` or `deny`."
                      type: string
                    manualSync:
                      description: People may sync even when this window stops automation.
                      type: boolean
                    namespaces:
                      items:
                        type: string
                      type: array
                    schedule:
                      description: When it opens, in cron format.
                      type: string
                    syncOverrun:
                      description: A sync that began while allowed may go on.
                      type: boolean
                    timeZone:
                      description: UTC if empty.
                      type: string
                  type: object
                type: array
            type: object
          status:
            properties:
              jwtTokensByRole:
                additionalProperties:
                  properties:
                    items:
                      items:
                        properties:
                          exp:
                            format: int64
                            type: integer
                          iat:
                            format: int64
                            type: integer
                          id:
                            type: string
                        required:
                        - iat
                        type: object
                      type: array
                  type: object
                type: object
            type: object
        required:
        - metadata
        - spec
        type: object
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/name: applicationsets.argoproj.io
    app.kubernetes.io/part-of: argocd
  name: applicationsets.argoproj.io
spec:
  group: argoproj.io
  names:
    kind: ApplicationSet
    listKind: ApplicationSetList
    plural: applicationsets
    shortNames:
    - appset
    - appsets
    singular: applicationset
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Applications that are made from one template and many sets of parameters.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              applyNestedSelectors:
                description: "Has no effect: nested selectors always apply."
                type: boolean
              generators:
                description: Each gives sets of parameters, and each of those becomes an Application.
                items:
                  description: One source of parameters.
                  properties:
                    clusterDecisionResource:
                      description: One set of parameters for each cluster that a custom resource's status lists.
                      properties:
                        configMapRef:
                          description: The ConfigMap that says which resource, and where in its status.
                          type: string
                        labelSelector:
                          description: Selects what meets all of its parts.
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              type: object
                          type: object
                        name:
                          type: string
                        requeueAfterSeconds:
                          format: int64
                          type: integer
                        template:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        values:
                          additionalProperties:
                            type: string
                          type: object
                      required:
                      - configMapRef
                      type: object
                    clusters:
                      description: One set of parameters for each cluster.
                      properties:
                        flatList:
                          description: One set of parameters for all, with a list named `clusters`.
                          type: boolean
                        selector:
                          description: On the labels of the clusters' Secrets.
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              type: object
                          type: object
                        template:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        values:
                          additionalProperties:
                            type: string
                          type: object
                      type: object
                    git:
                      description: One set of parameters for each matching directory, or for each object in a matching file.
                      properties:
                        directories:
                          items:
                            properties:
                              exclude:
                                type: boolean
                              path:
                                description: A glob.
                                type: string
                            required:
                            - path
                            type: object
                          type: array
                        files:
                          items:
                            properties:
                              exclude:
                                type: boolean
                              path:
                                description: A glob.
                                type: string
                            required:
                            - path
                            type: object
                          type: array
                        pathParamPrefix:
                          description: Put before the names of the `path` parameters.
                          type: string
                        repoURL:
                          type: string
                        requeueAfterSeconds:
                          format: int64
                          type: integer
                        revision:
                          type: string
                        template:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        values:
                          additionalProperties:
                            type: string
                          type: object
                      required:
                      - repoURL
                      - revision
                      type: object
                    list:
                      description: Parameters that are written out.
                      properties:
                        elements:
                          items:
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        elementsYaml:
                          description: Further elements, as YAML text.
                          type: string
                        template:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                    matrix:
                      description: Every pairing of two generators' parameters.
                      properties:
                        generators:
                          items:
                            properties:
                              clusterDecisionResource:
                                description: One set of parameters for each cluster that a custom resource's status lists.
                                properties:
                                  configMapRef:
                                    description: The ConfigMap that says which resource, and where in its status.
                                    type: string
                                  labelSelector:
                                    description: Selects what meets all of its parts.
                                    properties:
                                      matchExpressions:
                                        items:
                                          properties:
                                            key:
                                              type: string
                                            operator:
                                              description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."
                                              type: string
                                            values:
                                              items:
                                                type: string
                                              type: array
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                      matchLabels:
                                        additionalProperties:
                                          type: string
                                        type: object
                                    type: object
                                  name:
                                    type: string
                                  requeueAfterSeconds:
                                    format: int64
                                    type: integer
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  values:
                                    additionalProperties:
                                      type: string
                                    type: object
                                required:
                                - configMapRef
                                type: object
                              clusters:
                                description: One set of parameters for each cluster.
                                properties:
                                  flatList:
                                    description: One set of parameters for all, with a list named `clusters`.
                                    type: boolean
                                  selector:
                                    description: On the labels of the clusters' Secrets.
                                    properties:
                                      matchExpressions:
                                        items:
                                          properties:
                                            key:
                                              type: string
                                            operator:
                                              description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."
                                              type: string
                                            values:
                                              items:
                                                type: string
                                              type: array
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                      matchLabels:
                                        additionalProperties:
                                          type: string
                                        type: object
                                    type: object
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  values:
                                    additionalProperties:
                                      type: string
                                    type: object
                                type: object
                              git:
                                description: One set of parameters for each matching directory, or for each object in a matching file.
                                properties:
                                  directories:
                                    items:
                                      properties:
                                        exclude:
                                          type: boolean
                                        path:
                                          description: A glob.
                                          type: string
                                      required:
                                      - path
                                      type: object
                                    type: array
                                  files:
                                    items:
                                      properties:
                                        exclude:
                                          type: boolean
                                        path:
                                          description: A glob.
                                          type: string
                                      required:
                                      - path
                                      type: object
                                    type: array
                                  pathParamPrefix:
                                    description: Put before the names of the `path` parameters.
                                    type: string
                                  repoURL:
                                    type: string
                                  requeueAfterSeconds:
                                    format: int64
                                    type: integer
                                  revision:
                                    type: string
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  values:
                                    additionalProperties:
                                      type: string
                                    type: object
                                required:
                                - repoURL
                                - revision
                                type: object
                              list:
                                description: Parameters that are written out.
                                properties:
                                  elements:
                                    items:
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  elementsYaml:
                                    description: Further elements, as YAML text.
                                    type: string
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                              matrix:
                                x-kubernetes-preserve-unknown-fields: true
                              merge:
                                x-kubernetes-preserve-unknown-fields: true
                              plugin:
                                description: Parameters from a web service.
                                properties:
                                  configMapRef:
                                    description: The ConfigMap with the service's address and token.
                                    properties:
                                      name:
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  input:
                                    properties:
                                      parameters:
                                        additionalProperties:
                                          x-kubernetes-preserve-unknown-fields: true
                                        type: object
                                    type: object
                                  requeueAfterSeconds:
                                    format: int64
                                    type: integer
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  values:
                                    additionalProperties:
                                      type: string
                                    type: object
                                required:
                                - configMapRef
                                type: object
                              pullRequest:
                                description: One set of parameters for each open pull request of a repository.
                                properties:
                                  azuredevops:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  bitbucket:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  bitbucketServer:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  continueOnRepoNotFoundError:
                                    description: A repository that is not found has no pull requests, and is no error.
                                    type: boolean
                                  filters:
                                    description: A pull request is kept if it meets any of these.
                                    items:
                                      properties:
                                        branchMatch:
                                          type: string
                                        targetBranchMatch:
                                          type: string
                                        titleMatch:
                                          type: string
                                      type: object
                                    type: array
                                  gitea:
                                    properties:
                                      api:
                                        type: string
                                      insecure:
                                        type: boolean
                                      labels:
                                        items:
                                          type: string
                                        type: array
                                      owner:
                                        type: string
                                      repo:
                                        type: string
                                      tokenRef:
                                        description: A key of a Secret in the set's namespace.
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - secretName
                                        - key
                                        type: object
                                    required:
                                    - owner
                                    - repo
                                    - api
                                    type: object
                                  github:
                                    properties:
                                      api:
                                        type: string
                                      appSecretName:
                                        type: string
                                      labels:
                                        items:
                                          type: string
                                        type: array
                                      owner:
                                        type: string
                                      repo:
                                        type: string
                                      tokenRef:
                                        description: A key of a Secret in the set's namespace.
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - secretName
                                        - key
                                        type: object
                                    required:
                                    - owner
                                    - repo
                                    type: object
                                  gitlab:
                                    properties:
                                      api:
                                        type: string
                                      caRef:
                                        description: A key of a ConfigMap in the set's namespace.
                                        properties:
                                          configMapName:
                                            type: string
                                          key:
                                            type: string
                                        required:
                                        - configMapName
                                        - key
                                        type: object
                                      insecure:
                                        type: boolean
                                      labels:
                                        items:
                                          type: string
                                        type: array
                                      project:
                                        type: string
                                      pullRequestState:
                                        type: string
                                      tokenRef:
                                        description: A key of a Secret in the set's namespace.
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - secretName
                                        - key
                                        type: object
                                    required:
                                    - project
                                    type: object
                                  requeueAfterSeconds:
                                    format: int64
                                    type: integer
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  values:
                                    additionalProperties:
                                      type: string
                                    type: object
                                type: object
                              scmProvider:
                                description: One set of parameters for each repository or branch of an organization.
                                properties:
                                  awsCodeCommit:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  azureDevOps:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  bitbucket:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  bitbucketServer:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  cloneProtocol:
                                    description: "`ssh`, the default, or `https`."
                                    type: string
                                  filters:
                                    description: A branch must meet one of those that ask about branches or paths, and one of the others.
                                    items:
                                      properties:
                                        branchMatch:
                                          type: string
                                        labelMatch:
                                          type: string
                                        pathsDoNotExist:
                                          items:
                                            type: string
                                          type: array
                                        pathsExist:
                                          items:
                                            type: string
                                          type: array
                                        repositoryMatch:
                                          type: string
                                      type: object
                                    type: array
                                  gitea:
                                    properties:
                                      allBranches:
                                        type: boolean
                                      api:
                                        type: string
                                      excludeArchivedRepos:
                                        type: boolean
                                      insecure:
                                        type: boolean
                                      owner:
                                        type: string
                                      tokenRef:
                                        description: A key of a Secret in the set's namespace.
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - secretName
                                        - key
                                        type: object
                                    required:
                                    - owner
                                    - api
                                    type: object
                                  github:
                                    properties:
                                      allBranches:
                                        type: boolean
                                      api:
                                        type: string
                                      appSecretName:
                                        type: string
                                      excludeArchivedRepos:
                                        type: boolean
                                      organization:
                                        type: string
                                      tokenRef:
                                        description: A key of a Secret in the set's namespace.
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - secretName
                                        - key
                                        type: object
                                    required:
                                    - organization
                                    type: object
                                  gitlab:
                                    properties:
                                      allBranches:
                                        type: boolean
                                      api:
                                        type: string
                                      caRef:
                                        description: A key of a ConfigMap in the set's namespace.
                                        properties:
                                          configMapName:
                                            type: string
                                          key:
                                            type: string
                                        required:
                                        - configMapName
                                        - key
                                        type: object
                                      group:
                                        type: string
                                      includeArchivedRepos:
                                        description: "Has no effect: archived projects are always listed."
                                        type: boolean
                                      includeSharedProjects:
                                        description: True if absent.
                                        type: boolean
                                      includeSubgroups:
                                        type: boolean
                                      insecure:
                                        type: boolean
                                      tokenRef:
                                        description: A key of a Secret in the set's namespace.
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - secretName
                                        - key
                                        type: object
                                      topic:
                                        type: string
                                    required:
                                    - group
                                    type: object
                                  requeueAfterSeconds:
                                    format: int64
                                    type: integer
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  values:
                                    additionalProperties:
                                      type: string
                                    type: object
                                type: object
                              selector:
                                description: Selects what meets all of its parts.
                                properties:
                                  matchExpressions:
                                    items:
                                      properties:
                                        key:
                                          type: string
                                        operator:
                                          description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."
                                          type: string
                                        values:
                                          items:
                                            type: string
                                          type: array
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                  matchLabels:
                                    additionalProperties:
                                      type: string
                                    type: object
                                type: object
                            type: object
                          type: array
                        template:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - generators
                      type: object
                    merge:
                      description: The first generator's parameters, overridden by later ones that have the same keys.
                      properties:
                        generators:
                          items:
                            properties:
                              clusterDecisionResource:
                                description: One set of parameters for each cluster that a custom resource's status lists.
                                properties:
                                  configMapRef:
                                    description: The ConfigMap that says which resource, and where in its status.
                                    type: string
                                  labelSelector:
                                    description: Selects what meets all of its parts.
                                    properties:
                                      matchExpressions:
                                        items:
                                          properties:
                                            key:
                                              type: string
                                            operator:
                                              description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."
                                              type: string
                                            values:
                                              items:
                                                type: string
                                              type: array
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                      matchLabels:
                                        additionalProperties:
                                          type: string
                                        type: object
                                    type: object
                                  name:
                                    type: string
                                  requeueAfterSeconds:
                                    format: int64
                                    type: integer
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  values:
                                    additionalProperties:
                                      type: string
                                    type: object
                                required:
                                - configMapRef
                                type: object
                              clusters:
                                description: One set of parameters for each cluster.
                                properties:
                                  flatList:
                                    description: One set of parameters for all, with a list named `clusters`.
                                    type: boolean
                                  selector:
                                    description: On the labels of the clusters' Secrets.
                                    properties:
                                      matchExpressions:
                                        items:
                                          properties:
                                            key:
                                              type: string
                                            operator:
                                              description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."
                                              type: string
                                            values:
                                              items:
                                                type: string
                                              type: array
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                      matchLabels:
                                        additionalProperties:
                                          type: string
                                        type: object
                                    type: object
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  values:
                                    additionalProperties:
                                      type: string
                                    type: object
                                type: object
                              git:
                                description: One set of parameters for each matching directory, or for each object in a matching file.
                                properties:
                                  directories:
                                    items:
                                      properties:
                                        exclude:
                                          type: boolean
                                        path:
                                          description: A glob.
                                          type: string
                                      required:
                                      - path
                                      type: object
                                    type: array
                                  files:
                                    items:
                                      properties:
                                        exclude:
                                          type: boolean
                                        path:
                                          description: A glob.
                                          type: string
                                      required:
                                      - path
                                      type: object
                                    type: array
                                  pathParamPrefix:
                                    description: Put before the names of the `path` parameters.
                                    type: string
                                  repoURL:
                                    type: string
                                  requeueAfterSeconds:
                                    format: int64
                                    type: integer
                                  revision:
                                    type: string
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  values:
                                    additionalProperties:
                                      type: string
                                    type: object
                                required:
                                - repoURL
                                - revision
                                type: object
                              list:
                                description: Parameters that are written out.
                                properties:
                                  elements:
                                    items:
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  elementsYaml:
                                    description: Further elements, as YAML text.
                                    type: string
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                              matrix:
                                x-kubernetes-preserve-unknown-fields: true
                              merge:
                                x-kubernetes-preserve-unknown-fields: true
                              plugin:
                                description: Parameters from a web service.
                                properties:
                                  configMapRef:
                                    description: The ConfigMap with the service's address and token.
                                    properties:
                                      name:
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  input:
                                    properties:
                                      parameters:
                                        additionalProperties:
                                          x-kubernetes-preserve-unknown-fields: true
                                        type: object
                                    type: object
                                  requeueAfterSeconds:
                                    format: int64
                                    type: integer
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  values:
                                    additionalProperties:
                                      type: string
                                    type: object
                                required:
                                - configMapRef
                                type: object
                              pullRequest:
                                description: One set of parameters for each open pull request of a repository.
                                properties:
                                  azuredevops:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  bitbucket:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  bitbucketServer:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  continueOnRepoNotFoundError:
                                    description: A repository that is not found has no pull requests, and is no error.
                                    type: boolean
                                  filters:
                                    description: A pull request is kept if it meets any of these.
                                    items:
                                      properties:
                                        branchMatch:
                                          type: string
                                        targetBranchMatch:
                                          type: string
                                        titleMatch:
                                          type: string
                                      type: object
                                    type: array
                                  gitea:
                                    properties:
                                      api:
                                        type: string
                                      insecure:
                                        type: boolean
                                      labels:
                                        items:
                                          type: string
                                        type: array
                                      owner:
                                        type: string
                                      repo:
                                        type: string
                                      tokenRef:
                                        description: A key of a Secret in the set's namespace.
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - secretName
                                        - key
                                        type: object
                                    required:
                                    - owner
                                    - repo
                                    - api
                                    type: object
                                  github:
                                    properties:
                                      api:
                                        type: string
                                      appSecretName:
                                        type: string
                                      labels:
                                        items:
                                          type: string
                                        type: array
                                      owner:
                                        type: string
                                      repo:
                                        type: string
                                      tokenRef:
                                        description: A key of a Secret in the set's namespace.
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - secretName
                                        - key
                                        type: object
                                    required:
                                    - owner
                                    - repo
                                    type: object
                                  gitlab:
                                    properties:
                                      api:
                                        type: string
                                      caRef:
                                        description: A key of a ConfigMap in the set's namespace.
                                        properties:
                                          configMapName:
                                            type: string
                                          key:
                                            type: string
                                        required:
                                        - configMapName
                                        - key
                                        type: object
                                      insecure:
                                        type: boolean
                                      labels:
                                        items:
                                          type: string
                                        type: array
                                      project:
                                        type: string
                                      pullRequestState:
                                        type: string
                                      tokenRef:
                                        description: A key of a Secret in the set's namespace.
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - secretName
                                        - key
                                        type: object
                                    required:
                                    - project
                                    type: object
                                  requeueAfterSeconds:
                                    format: int64
                                    type: integer
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  values:
                                    additionalProperties:
                                      type: string
                                    type: object
                                type: object
                              scmProvider:
                                description: One set of parameters for each repository or branch of an organization.
                                properties:
                                  awsCodeCommit:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  azureDevOps:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  bitbucket:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  bitbucketServer:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  cloneProtocol:
                                    description: "`ssh`, the default, or `https`."
                                    type: string
                                  filters:
                                    description: A branch must meet one of those that ask about branches or paths, and one of the others.
                                    items:
                                      properties:
                                        branchMatch:
                                          type: string
                                        labelMatch:
                                          type: string
                                        pathsDoNotExist:
                                          items:
                                            type: string
                                          type: array
                                        pathsExist:
                                          items:
                                            type: string
                                          type: array
                                        repositoryMatch:
                                          type: string
                                      type: object
                                    type: array
                                  gitea:
                                    properties:
                                      allBranches:
                                        type: boolean
                                      api:
                                        type: string
                                      excludeArchivedRepos:
                                        type: boolean
                                      insecure:
                                        type: boolean
                                      owner:
                                        type: string
                                      tokenRef:
                                        description: A key of a Secret in the set's namespace.
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - secretName
                                        - key
                                        type: object
                                    required:
                                    - owner
                                    - api
                                    type: object
                                  github:
                                    properties:
                                      allBranches:
                                        type: boolean
                                      api:
                                        type: string
                                      appSecretName:
                                        type: string
                                      excludeArchivedRepos:
                                        type: boolean
                                      organization:
                                        type: string
                                      tokenRef:
                                        description: A key of a Secret in the set's namespace.
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - secretName
                                        - key
                                        type: object
                                    required:
                                    - organization
                                    type: object
                                  gitlab:
                                    properties:
                                      allBranches:
                                        type: boolean
                                      api:
                                        type: string
                                      caRef:
                                        description: A key of a ConfigMap in the set's namespace.
                                        properties:
                                          configMapName:
                                            type: string
                                          key:
                                            type: string
                                        required:
                                        - configMapName
                                        - key
                                        type: object
                                      group:
                                        type: string
                                      includeArchivedRepos:
                                        description: "Has no effect: archived projects are always listed."
                                        type: boolean
                                      includeSharedProjects:
                                        description: True if absent.
                                        type: boolean
                                      includeSubgroups:
                                        type: boolean
                                      insecure:
                                        type: boolean
                                      tokenRef:
                                        description: A key of a Secret in the set's namespace.
                                        properties:
                                          key:
                                            type: string
                                          secretName:
                                            type: string
                                        required:
                                        - secretName
                                        - key
                                        type: object
                                      topic:
                                        type: string
                                    required:
                                    - group
                                    type: object
                                  requeueAfterSeconds:
                                    format: int64
                                    type: integer
                                  template:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  values:
                                    additionalProperties:
                                      type: string
                                    type: object
                                type: object
                              selector:
                                description: Selects what meets all of its parts.
                                properties:
                                  matchExpressions:
                                    items:
                                      properties:
                                        key:
                                          type: string
                                        operator:
                                          description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."
                                          type: string
                                        values:
                                          items:
                                            type: string
                                          type: array
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                  matchLabels:
                                    additionalProperties:
                                      type: string
                                    type: object
                                type: object
                            type: object
                          type: array
                        mergeKeys:
                          items:
                            type: string
                          type: array
                        template:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - generators
                      - mergeKeys
                      type: object
                    plugin:
                      description: Parameters from a web service.
                      properties:
                        configMapRef:
                          description: The ConfigMap with the service's address and token.
                          properties:
                            name:
                              type: string
                          required:
                          - name
                          type: object
                        input:
                          properties:
                            parameters:
                              additionalProperties:
                                x-kubernetes-preserve-unknown-fields: true
                              type: object
                          type: object
                        requeueAfterSeconds:
                          format: int64
                          type: integer
                        template:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        values:
                          additionalProperties:
                            type: string
                          type: object
                      required:
                      - configMapRef
                      type: object
                    pullRequest:
                      description: One set of parameters for each open pull request of a repository.
                      properties:
                        azuredevops:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        bitbucket:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        bitbucketServer:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        continueOnRepoNotFoundError:
                          description: A repository that is not found has no pull requests, and is no error.
                          type: boolean
                        filters:
                          description: A pull request is kept if it meets any of these.
                          items:
                            properties:
                              branchMatch:
                                type: string
                              targetBranchMatch:
                                type: string
                              titleMatch:
                                type: string
                            type: object
                          type: array
                        gitea:
                          properties:
                            api:
                              type: string
                            insecure:
                              type: boolean
                            labels:
                              items:
                                type: string
                              type: array
                            owner:
                              type: string
                            repo:
                              type: string
                            tokenRef:
                              description: A key of a Secret in the set's namespace.
                              properties:
                                key:
                                  type: string
                                secretName:
                                  type: string
                              required:
                              - secretName
                              - key
                              type: object
                          required:
                          - owner
                          - repo
                          - api
                          type: object
                        github:
                          properties:
                            api:
                              type: string
                            appSecretName:
                              type: string
                            labels:
                              items:
                                type: string
                              type: array
                            owner:
                              type: string
                            repo:
                              type: string
                            tokenRef:
                              description: A key of a Secret in the set's namespace.
                              properties:
                                key:
                                  type: string
                                secretName:
                                  type: string
                              required:
                              - secretName
                              - key
                              type: object
                          required:
                          - owner
                          - repo
                          type: object
                        gitlab:
                          properties:
                            api:
                              type: string
                            caRef:
                              description: A key of a ConfigMap in the set's namespace.
                              properties:
                                configMapName:
                                  type: string
                                key:
                                  type: string
                              required:
                              - configMapName
                              - key
                              type: object
                            insecure:
                              type: boolean
                            labels:
                              items:
                                type: string
                              type: array
                            project:
                              type: string
                            pullRequestState:
                              type: string
                            tokenRef:
                              description: A key of a Secret in the set's namespace.
                              properties:
                                key:
                                  type: string
                                secretName:
                                  type: string
                              required:
                              - secretName
                              - key
                              type: object
                          required:
                          - project
                          type: object
                        requeueAfterSeconds:
                          format: int64
                          type: integer
                        template:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        values:
                          additionalProperties:
                            type: string
                          type: object
                      type: object
                    scmProvider:
                      description: One set of parameters for each repository or branch of an organization.
                      properties:
                        awsCodeCommit:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        azureDevOps:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        bitbucket:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        bitbucketServer:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        cloneProtocol:
                          description: "`ssh`, the default, or `https`."
                          type: string
                        filters:
                          description: A branch must meet one of those that ask about branches or paths, and one of the others.
                          items:
                            properties:
                              branchMatch:
                                type: string
                              labelMatch:
                                type: string
                              pathsDoNotExist:
                                items:
                                  type: string
                                type: array
                              pathsExist:
                                items:
                                  type: string
                                type: array
                              repositoryMatch:
                                type: string
                            type: object
                          type: array
                        gitea:
                          properties:
                            allBranches:
                              type: boolean
                            api:
                              type: string
                            excludeArchivedRepos:
                              type: boolean
                            insecure:
                              type: boolean
                            owner:
                              type: string
                            tokenRef:
                              description: A key of a Secret in the set's namespace.
                              properties:
                                key:
                                  type: string
                                secretName:
                                  type: string
                              required:
                              - secretName
                              - key
                              type: object
                          required:
                          - owner
                          - api
                          type: object
                        github:
                          properties:
                            allBranches:
                              type: boolean
                            api:
                              type: string
                            appSecretName:
                              type: string
                            excludeArchivedRepos:
                              type: boolean
                            organization:
                              type: string
                            tokenRef:
                              description: A key of a Secret in the set's namespace.
                              properties:
                                key:
                                  type: string
                                secretName:
                                  type: string
                              required:
                              - secretName
                              - key
                              type: object
                          required:
                          - organization
                          type: object
                        gitlab:
                          properties:
                            allBranches:
                              type: boolean
                            api:
                              type: string
                            caRef:
                              description: A key of a ConfigMap in the set's namespace.
                              properties:
                                configMapName:
                                  type: string
                                key:
                                  type: string
                              required:
                              - configMapName
                              - key
                              type: object
                            group:
                              type: string
                            includeArchivedRepos:
                              description: "Has no effect: archived projects are always listed."
                              type: boolean
                            includeSharedProjects:
                              description: True if absent.
                              type: boolean
                            includeSubgroups:
                              type: boolean
                            insecure:
                              type: boolean
                            tokenRef:
                              description: A key of a Secret in the set's namespace.
                              properties:
                                key:
                                  type: string
                                secretName:
                                  type: string
                              required:
                              - secretName
                              - key
                              type: object
                            topic:
                              type: string
                          required:
                          - group
                          type: object
                        requeueAfterSeconds:
                          format: int64
                          type: integer
                        template:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        values:
                          additionalProperties:
                            type: string
                          type: object
                      type: object
                    selector:
                      description: Keeps only the sets of parameters that it selects.
                      properties:
                        matchExpressions:
                          items:
                            properties:
                              key:
                                type: string
                              operator:
                                description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."
                                type: string
                              values:
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          type: object
                      type: object
                  type: object
                type: array
              goTemplate:
                description: Whether the template is a Go template, or has plain `{{names}}`.
                type: boolean
              goTemplateOptions:
                description: Such as `missingkey=error`.
                items:
                  type: string
                type: array
              ignoreApplicationDifferences:
                items:
                  description: Fields of the Applications that the set leaves as they are.
                  properties:
                    jqPathExpressions:
                      items:
                        type: string
                      type: array
                    jsonPointers:
                      items:
                        type: string
                      type: array
                    name:
                      description: Every Application if empty.
                      type: string
                  type: object
                type: array
              preservedFields:
                description: Keys on the Applications that the set leaves as they are.
                properties:
                  annotations:
                    items:
                      type: string
                    type: array
                  labels:
                    items:
                      type: string
                    type: array
                type: object
              strategy:
                description: The order in which the Applications are synced and deleted.
                properties:
                  deletionOrder:
                    description: "`AllAtOnce` or `Reverse`."
                    type: string
                  rollingSync:
                    properties:
                      steps:
                        items:
                          properties:
                            matchExpressions:
                              description: The Applications whose labels meet all of these.
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    description: "`In` or `NotIn`."
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                type: object
                              type: array
                            maxUpdate:
                              description: "How many of them are synced at a time: a number or a percentage. All if absent."
                              x-kubernetes-int-or-string: true
                          type: object
                        type: array
                    type: object
                  type:
                    description: "`AllAtOnce` or `RollingSync`."
                    type: string
                type: object
              syncPolicy:
                properties:
                  applicationsSync:
                    description: "`sync`, `create-only`, `create-update` or `create-delete`."
                    enum:
                    - create-only
                    - create-update
                    - create-delete
                    - sync
                    type: string
                  preserveResourcesOnDeletion:
                    description: Deleting an Application leaves its objects.
                    type: boolean
                type: object
              template:
                description: An Application, any of whose strings may be a template.
                properties:
                  metadata:
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      finalizers:
                        items:
                          type: string
                        type: array
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                      name:
                        type: string
                      namespace:
                        description: "Has no effect: the Applications are in the set's namespace."
                        type: string
                    type: object
                  spec:
                    description: What to deploy, where, and when.
                    properties:
                      destination:
                        description: A cluster, by URL or by name, and a namespace in it.
                        properties:
                          name:
                            type: string
                          namespace:
                            description: Given to the objects that name no namespace themselves.
                            type: string
                          server:
                            type: string
                        type: object
                      ignoreDifferences:
                        items:
                          description: Fields of matching objects that do not count as drift.
                          properties:
                            group:
                              type: string
                            jqPathExpressions:
                              items:
                                type: string
                              type: array
                            jsonPointers:
                              items:
                                type: string
                              type: array
                            kind:
                              type: string
                            managedFieldsManagers:
                              items:
                                type: string
                              type: array
                            name:
                              type: string
                            namespace:
                              type: string
                          required:
                          - kind
                          type: object
                        type: array
                      info:
                        description: Notes for people to read.
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                          required:
                          - name
                          - value
                          type: object
                        type: array
                      project:
                        description: The AppProject whose limits apply.
                        type: string
                      revisionHistoryLimit:
                        description: "How many syncs the history keeps: 10 if absent."
                        format: int64
                        type: integer
                      source:
                        description: A place in a repository, and the options for rendering it.
                        properties:
                          chart:
                            description: The chart's name, when the repository is a Helm repository.
                            type: string
                          directory:
                            description: Options for a directory of plain manifests.
                            properties:
                              exclude:
                                description: "A glob: skip the files that match."
                                type: string
                              include:
                                description: "A glob: read only the files that match."
                                type: string
                              jsonnet:
                                description: Inputs for Jsonnet files.
                                properties:
                                  extVars:
                                    items:
                                      properties:
                                        code:
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  libs:
                                    items:
                                      type: string
                                    type: array
                                  tlas:
                                    items:
                                      properties:
                                        code:
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                type: object
                              recurse:
                                description: Also read the directories below.
                                type: boolean
                            type: object
                          helm:
                            description: Options for `helm template`.
                            properties:
                              apiVersions:
                                description: The destination cluster's APIs if empty.
                                items:
                                  type: string
                                type: array
                              fileParameters:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    path:
                                      type: string
                                  type: object
                                type: array
                              ignoreMissingValueFiles:
                                type: boolean
                              kubeVersion:
                                description: The destination cluster's version if empty.
                                type: string
                              namespace:
                                description: The destination namespace if empty.
                                type: string
                              parameters:
                                items:
                                  properties:
                                    forceString:
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  type: object
                                type: array
                              passCredentials:
                                type: boolean
                              releaseName:
                                description: The application's name if empty.
                                type: string
                              skipCrds:
                                type: boolean
                              skipSchemaValidation:
                                type: boolean
                              skipTests:
                                type: boolean
                              valueFiles:
                                items:
                                  type: string
                                type: array
                              values:
                                description: Values as YAML text.
                                type: string
                              valuesObject:
                                description: Values as an object. Used in place of `values` when both are set.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              version:
                                type: string
                            type: object
                          kustomize:
                            description: Edits made to the kustomization before `kustomize build`.
                            properties:
                              apiVersions:
                                items:
                                  type: string
                                type: array
                              commonAnnotations:
                                additionalProperties:
                                  type: string
                                type: object
                              commonAnnotationsEnvsubst:
                                type: boolean
                              commonLabels:
                                additionalProperties:
                                  type: string
                                type: object
                              components:
                                items:
                                  type: string
                                type: array
                              forceCommonAnnotations:
                                type: boolean
                              forceCommonLabels:
                                type: boolean
                              ignoreMissingComponents:
                                type: boolean
                              images:
                                items:
                                  type: string
                                type: array
                              kubeVersion:
                                type: string
                              labelIncludeTemplates:
                                type: boolean
                              labelWithoutSelector:
                                type: boolean
                              namePrefix:
                                type: string
                              nameSuffix:
                                type: string
                              namespace:
                                type: string
                              patches:
                                items:
                                  properties:
                                    options:
                                      additionalProperties:
                                        type: boolean
                                      type: object
                                    patch:
                                      type: string
                                    path:
                                      type: string
                                    target:
                                      properties:
                                        annotationSelector:
                                          type: string
                                        group:
                                          type: string
                                        kind:
                                          type: string
                                        labelSelector:
                                          type: string
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                        version:
                                          type: string
                                      type: object
                                  type: object
                                type: array
                              replicas:
                                items:
                                  properties:
                                    count:
                                      x-kubernetes-int-or-string: true
                                    name:
                                      type: string
                                  required:
                                  - name
                                  - count
                                  type: object
                                type: array
                              version:
                                type: string
                            type: object
                          name:
                            description: A name for people to read.
                            type: string
                          path:
                            description: A directory within the repository.
                            type: string
                          plugin:
                            description: Options for a config management plugin.
                            properties:
                              env:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              name:
                                type: string
                              parameters:
                                items:
                                  properties:
                                    array:
                                      items:
                                        type: string
                                      type: array
                                    map:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    name:
                                      type: string
                                    string:
                                      type: string
                                  type: object
                                type: array
                            type: object
                          ref:
                            description: What other sources call this one in the paths of their value files.
                            type: string
                          repoURL:
                            description: The Git, Helm or OCI repository.
                            type: string
                          tagPrefix:
                            description: Limits a version range to the tags that start with this.
                            type: string
                          targetRevision:
                            description: A branch, tag or commit. Empty means HEAD.
                            type: string
                        required:
                        - repoURL
                        type: object
                      sourceHydrator:
                        description: Renders one branch and commits the result to another, which is the one synced.
                        properties:
                          drySource:
                            properties:
                              directory:
                                description: Options for a directory of plain manifests.
                                properties:
                                  exclude:
                                    description: "A glob: skip the files that match."
                                    type: string
                                  include:
                                    description: "A glob: read only the files that match."
                                    type: string
                                  jsonnet:
                                    description: Inputs for Jsonnet files.
                                    properties:
                                      extVars:
                                        items:
                                          properties:
                                            code:
                                              type: boolean
                                            name:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - name
                                          - value
                                          type: object
                                        type: array
                                      libs:
                                        items:
                                          type: string
                                        type: array
                                      tlas:
                                        items:
                                          properties:
                                            code:
                                              type: boolean
                                            name:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - name
                                          - value
                                          type: object
                                        type: array
                                    type: object
                                  recurse:
                                    description: Also read the directories below.
                                    type: boolean
                                type: object
                              helm:
                                description: Options for `helm template`.
                                properties:
                                  apiVersions:
                                    description: The destination cluster's APIs if empty.
                                    items:
                                      type: string
                                    type: array
                                  fileParameters:
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        path:
                                          type: string
                                      type: object
                                    type: array
                                  ignoreMissingValueFiles:
                                    type: boolean
                                  kubeVersion:
                                    description: The destination cluster's version if empty.
                                    type: string
                                  namespace:
                                    description: The destination namespace if empty.
                                    type: string
                                  parameters:
                                    items:
                                      properties:
                                        forceString:
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      type: object
                                    type: array
                                  passCredentials:
                                    type: boolean
                                  releaseName:
                                    description: The application's name if empty.
                                    type: string
                                  skipCrds:
                                    type: boolean
                                  skipSchemaValidation:
                                    type: boolean
                                  skipTests:
                                    type: boolean
                                  valueFiles:
                                    items:
                                      type: string
                                    type: array
                                  values:
                                    description: Values as YAML text.
                                    type: string
                                  valuesObject:
                                    description: Values as an object. Used in place of `values` when both are set.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  version:
                                    type: string
                                type: object
                              kustomize:
                                description: Edits made to the kustomization before `kustomize build`.
                                properties:
                                  apiVersions:
                                    items:
                                      type: string
                                    type: array
                                  commonAnnotations:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  commonAnnotationsEnvsubst:
                                    type: boolean
                                  commonLabels:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  components:
                                    items:
                                      type: string
                                    type: array
                                  forceCommonAnnotations:
                                    type: boolean
                                  forceCommonLabels:
                                    type: boolean
                                  ignoreMissingComponents:
                                    type: boolean
                                  images:
                                    items:
                                      type: string
                                    type: array
                                  kubeVersion:
                                    type: string
                                  labelIncludeTemplates:
                                    type: boolean
                                  labelWithoutSelector:
                                    type: boolean
                                  namePrefix:
                                    type: string
                                  nameSuffix:
                                    type: string
                                  namespace:
                                    type: string
                                  patches:
                                    items:
                                      properties:
                                        options:
                                          additionalProperties:
                                            type: boolean
                                          type: object
                                        patch:
                                          type: string
                                        path:
                                          type: string
                                        target:
                                          properties:
                                            annotationSelector:
                                              type: string
                                            group:
                                              type: string
                                            kind:
                                              type: string
                                            labelSelector:
                                              type: string
                                            name:
                                              type: string
                                            namespace:
                                              type: string
                                            version:
                                              type: string
                                          type: object
                                      type: object
                                    type: array
                                  replicas:
                                    items:
                                      properties:
                                        count:
                                          x-kubernetes-int-or-string: true
                                        name:
                                          type: string
                                      required:
                                      - name
                                      - count
                                      type: object
                                    type: array
                                  version:
                                    type: string
                                type: object
                              path:
                                type: string
                              plugin:
                                description: Options for a config management plugin.
                                properties:
                                  env:
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  name:
                                    type: string
                                  parameters:
                                    items:
                                      properties:
                                        array:
                                          items:
                                            type: string
                                          type: array
                                        map:
                                          additionalProperties:
                                            type: string
                                          type: object
                                        name:
                                          type: string
                                        string:
                                          type: string
                                      type: object
                                    type: array
                                type: object
                              repoURL:
                                type: string
                              targetRevision:
                                type: string
                            required:
                            - repoURL
                            - targetRevision
                            - path
                            type: object
                          hydrateTo:
                            properties:
                              targetBranch:
                                type: string
                            required:
                            - targetBranch
                            type: object
                          syncSource:
                            properties:
                              path:
                                type: string
                              repoURL:
                                type: string
                              targetBranch:
                                type: string
                            required:
                            - targetBranch
                            - path
                            type: object
                        required:
                        - drySource
                        - syncSource
                        type: object
                      sources:
                        description: Several sources, used in place of `source`.
                        items:
                          description: A place in a repository, and the options for rendering it.
                          properties:
                            chart:
                              description: The chart's name, when the repository is a Helm repository.
                              type: string
                            directory:
                              description: Options for a directory of plain manifests.
                              properties:
                                exclude:
                                  description: "A glob: skip the files that match."
                                  type: string
                                include:
                                  description: "A glob: read only the files that match."
                                  type: string
                                jsonnet:
                                  description: Inputs for Jsonnet files.
                                  properties:
                                    extVars:
                                      items:
                                        properties:
                                          code:
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    libs:
                                      items:
                                        type: string
                                      type: array
                                    tlas:
                                      items:
                                        properties:
                                          code:
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                  type: object
                                recurse:
                                  description: Also read the directories below.
                                  type: boolean
                              type: object
                            helm:
                              description: Options for `helm template`.
                              properties:
                                apiVersions:
                                  description: The destination cluster's APIs if empty.
                                  items:
                                    type: string
                                  type: array
                                fileParameters:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      path:
                                        type: string
                                    type: object
                                  type: array
                                ignoreMissingValueFiles:
                                  type: boolean
                                kubeVersion:
                                  description: The destination cluster's version if empty.
                                  type: string
                                namespace:
                                  description: The destination namespace if empty.
                                  type: string
                                parameters:
                                  items:
                                    properties:
                                      forceString:
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    type: object
                                  type: array
                                passCredentials:
                                  type: boolean
                                releaseName:
                                  description: The application's name if empty.
                                  type: string
                                skipCrds:
                                  type: boolean
                                skipSchemaValidation:
                                  type: boolean
                                skipTests:
                                  type: boolean
                                valueFiles:
                                  items:
                                    type: string
                                  type: array
                                values:
                                  description: Values as YAML text.
                                  type: string
                                valuesObject:
                                  description: Values as an object. Used in place of `values` when both are set.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                version:
                                  type: string
                              type: object
                            kustomize:
                              description: Edits made to the kustomization before `kustomize build`.
                              properties:
                                apiVersions:
                                  items:
                                    type: string
                                  type: array
                                commonAnnotations:
                                  additionalProperties:
                                    type: string
                                  type: object
                                commonAnnotationsEnvsubst:
                                  type: boolean
                                commonLabels:
                                  additionalProperties:
                                    type: string
                                  type: object
                                components:
                                  items:
                                    type: string
                                  type: array
                                forceCommonAnnotations:
                                  type: boolean
                                forceCommonLabels:
                                  type: boolean
                                ignoreMissingComponents:
                                  type: boolean
                                images:
                                  items:
                                    type: string
                                  type: array
                                kubeVersion:
                                  type: string
                                labelIncludeTemplates:
                                  type: boolean
                                labelWithoutSelector:
                                  type: boolean
                                namePrefix:
                                  type: string
                                nameSuffix:
                                  type: string
                                namespace:
                                  type: string
                                patches:
                                  items:
                                    properties:
                                      options:
                                        additionalProperties:
                                          type: boolean
                                        type: object
                                      patch:
                                        type: string
                                      path:
                                        type: string
                                      target:
                                        properties:
                                          annotationSelector:
                                            type: string
                                          group:
                                            type: string
                                          kind:
                                            type: string
                                          labelSelector:
                                            type: string
                                          name:
                                            type: string
                                          namespace:
                                            type: string
                                          version:
                                            type: string
                                        type: object
                                    type: object
                                  type: array
                                replicas:
                                  items:
                                    properties:
                                      count:
                                        x-kubernetes-int-or-string: true
                                      name:
                                        type: string
                                    required:
                                    - name
                                    - count
                                    type: object
                                  type: array
                                version:
                                  type: string
                              type: object
                            name:
                              description: A name for people to read.
                              type: string
                            path:
                              description: A directory within the repository.
                              type: string
                            plugin:
                              description: Options for a config management plugin.
                              properties:
                                env:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                name:
                                  type: string
                                parameters:
                                  items:
                                    properties:
                                      array:
                                        items:
                                          type: string
                                        type: array
                                      map:
                                        additionalProperties:
                                          type: string
                                        type: object
                                      name:
                                        type: string
                                      string:
                                        type: string
                                    type: object
                                  type: array
                              type: object
                            ref:
                              description: What other sources call this one in the paths of their value files.
                              type: string
                            repoURL:
                              description: The Git, Helm or OCI repository.
                              type: string
                            tagPrefix:
                              description: Limits a version range to the tags that start with this.
                              type: string
                            targetRevision:
                              description: A branch, tag or commit. Empty means HEAD.
                              type: string
                          required:
                          - repoURL
                          type: object
                        type: array
                      syncPolicy:
                        description: When and how to sync.
                        properties:
                          automated:
                            description: Sync without being asked.
                            properties:
                              allowEmpty:
                                description: Let pruning delete every object.
                                type: boolean
                              enabled:
                                description: True if absent.
                                type: boolean
                              prune:
                                description: Delete the objects that have left the source.
                                type: boolean
                              selfHeal:
                                description: Undo changes made in the cluster.
                                type: boolean
                            type: object
                          managedNamespaceMetadata:
                            description: Labels and annotations for the namespace that `CreateNamespace=true` makes.
                            properties:
                              annotations:
                                additionalProperties:
                                  type: string
                                type: object
                              labels:
                                additionalProperties:
                                  type: string
                                type: object
                            type: object
                          retry:
                            description: How a failed sync is tried again.
                            properties:
                              backoff:
                                properties:
                                  duration:
                                    description: "The first pause: 5s if absent. A bare number is seconds."
                                    type: string
                                  factor:
                                    description: "What each pause is multiplied by: 2 if absent."
                                    format: int64
                                    type: integer
                                  maxDuration:
                                    description: "The longest pause: 3m if absent."
                                    type: string
                                type: object
                              limit:
                                description: The number of retries. Negative means no end.
                                format: int64
                                type: integer
                              refresh:
                                description: Retry with the latest revision, not the one that failed.
                                type: boolean
                            type: object
                          syncOptions:
                            description: Options such as `Prune=false`. Matching is exact and case-sensitive.
                            items:
                              type: string
                            type: array
                        type: object
                    required:
                    - project
                    - destination
                    type: object
                required:
                - metadata
                - spec
                type: object
              templatePatch:
                description: A template of YAML that is merged into each Application.
                type: string
            required:
            - generators
            - template
            type: object
          status:
            description: Written by the controller.
            properties:
              applicationStatus:
                description: The progress of a rollout.
                items:
                  properties:
                    application:
                      type: string
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    status:
                      type: string
                    step:
                      description: From 1, or -1 if no step selects it.
                      type: string
                    targetRevisions:
                      description: Early versions of Argo CD wrote none.
                      items:
                        type: string
                      type: array
                  required:
                  - application
                  - status
                  - message
                  - step
                  - targetRevisions
                  type: object
                type: array
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      description: "`True` or `False`."
                      type: string
                    type:
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  type: object
                type: array
              health:
                properties:
                  lastTransitionTime:
                    format: date-time
                    type: string
                  message:
                    type: string
                  status:
                    type: string
                type: object
              resources:
                description: The set's Applications. A very long list is cut short.
                items:
                  properties:
                    group:
                      type: string
                    health:
                      properties:
                        lastTransitionTime:
                          format: date-time
                          type: string
                        message:
                          type: string
                        status:
                          type: string
                      type: object
                    hook:
                      type: boolean
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    requiresDeletionConfirmation:
                      type: boolean
                    requiresPruning:
                      type: boolean
                    status:
                      description: Absent for a hook.
                      type: string
                    syncWave:
                      format: int64
                      type: integer
                    version:
                      type: string
                  type: object
                type: array
              resourcesCount:
                format: int64
                type: integer
            type: object
        required:
        - metadata
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/name: imageupdaters.argocd-image-updater.argoproj.io
    app.kubernetes.io/part-of: argocd
  name: imageupdaters.argocd-image-updater.argoproj.io
spec:
  group: argocd-image-updater.argoproj.io
  names:
    kind: ImageUpdater
    listKind: ImageUpdaterList
    plural: imageupdaters
    singular: imageupdater
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.applicationsMatched
      name: Apps
      type: integer
    - jsonPath: .status.imagesManaged
      name: Images
      type: integer
    - jsonPath: .status.lastUpdatedAt
      name: Last Updated
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Keeps the images of Applications in its namespace up to date.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Which Applications, and the settings that they inherit.
            properties:
              applicationRefs:
                description: An Application follows the most specific entry that selects it.
                items:
                  properties:
                    commonUpdateSettings:
                      description: How a tag is chosen. A field that is absent is inherited.
                      properties:
                        allowTags:
                          description: "`regexp:EXPRESSION` or `any`."
                          type: string
                        forceUpdate:
                          description: Update the image even if none of the Application's Pods has it.
                          type: boolean
                        ignoreTags:
                          description: Globs.
                          items:
                            type: string
                          type: array
                        platforms:
                          description: Such as `linux/arm64`.
                          items:
                            type: string
                          type: array
                        pullSecret:
                          description: "`pullsecret:NAMESPACE/NAME` or `secret:NAMESPACE/NAME#KEY`."
                          type: string
                        updateStrategy:
                          description: "`semver`, `newest-build`, `alphabetical` or `digest`."
                          type: string
                      type: object
                    images:
                      items:
                        properties:
                          alias:
                            description: Unique among the entry's images.
                            type: string
                          commonUpdateSettings:
                            description: How a tag is chosen. A field that is absent is inherited.
                            properties:
                              allowTags:
                                description: "`regexp:EXPRESSION` or `any`."
                                type: string
                              forceUpdate:
                                description: Update the image even if none of the Application's Pods has it.
                                type: boolean
                              ignoreTags:
                                description: Globs.
                                items:
                                  type: string
                                type: array
                              platforms:
                                description: Such as `linux/arm64`.
                                items:
                                  type: string
                                type: array
                              pullSecret:
                                description: "`pullsecret:NAMESPACE/NAME` or `secret:NAMESPACE/NAME#KEY`."
                                type: string
                              updateStrategy:
                                description: "`semver`, `newest-build`, `alphabetical` or `digest`."
                                type: string
                            type: object
                          imageName:
                            description: The image. What follows its colon is a version range, or the tag whose digest to follow.
                            type: string
                          imagesVerification:
                            description: A new version needs a cosign signature by this key. A key that is absent is inherited.
                            properties:
                              cosignKey:
                                properties:
                                  key:
                                    type: string
                                  secretName:
                                    type: string
                                required:
                                - secretName
                                - key
                                type: object
                              enabled:
                                description: True if absent.
                                type: boolean
                            type: object
                          manifestTargets:
                            description: Which parameters name the image. At most one is set.
                            properties:
                              helm:
                                description: Helm values, or a plugin's variables.
                                properties:
                                  name:
                                    description: Gets the image without its tag.
                                    type: string
                                  spec:
                                    description: Gets the image with its tag, in place of the other two.
                                    type: string
                                  tag:
                                    type: string
                                type: object
                              kustomize:
                                properties:
                                  name:
                                    description: The image as the manifests name it.
                                    type: string
                                required:
                                - name
                                type: object
                              plugin:
                                description: Helm values, or a plugin's variables.
                                properties:
                                  name:
                                    description: Gets the image without its tag.
                                    type: string
                                  spec:
                                    description: Gets the image with its tag, in place of the other two.
                                    type: string
                                  tag:
                                    type: string
                                type: object
                            type: object
                        required:
                        - alias
                        - imageName
                        type: object
                      type: array
                    imagesVerification:
                      description: A new version needs a cosign signature by this key. A key that is absent is inherited.
                      properties:
                        cosignKey:
                          properties:
                            key:
                              type: string
                            secretName:
                              type: string
                          required:
                          - secretName
                          - key
                          type: object
                        enabled:
                          description: True if absent.
                          type: boolean
                      type: object
                    labelSelectors:
                      description: Selects what meets all of its parts.
                      properties:
                        matchExpressions:
                          items:
                            properties:
                              key:
                                type: string
                              operator:
                                description: "`In`, `NotIn`, `Exists` or `DoesNotExist`."
                                type: string
                              values:
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          type: object
                      type: object
                    namePattern:
                      description: A glob for the Application's name.
                      type: string
                    useAnnotations:
                      description: Take the images and all settings from the Application's annotations.
                      type: boolean
                    writeBackConfig:
                      description: Where a new version is written. A field that is absent is inherited.
                      properties:
                        gitConfig:
                          properties:
                            branch:
                              description: "`BRANCH`, or `BASE:BRANCH` to push to another than the one that is read."
                              type: string
                            pullRequest:
                              description: Propose an update instead of pushing it.
                              properties:
                                github:
                                  type: object
                                gitlab:
                                  type: object
                              type: object
                            repository:
                              description: In place of the source's.
                              type: string
                            writeBackTarget:
                              description: "`kustomization[:DIRECTORY]` or `helmvalues[:FILE]`."
                              type: string
                          type: object
                        method:
                          description: "`argocd` for the Application's parameters, `git`, or `git:secret:NAMESPACE/NAME`."
                          type: string
                      type: object
                  required:
                  - namePattern
                  type: object
                type: array
              commonUpdateSettings:
                description: How a tag is chosen. A field that is absent is inherited.
                properties:
                  allowTags:
                    description: "`regexp:EXPRESSION` or `any`."
                    type: string
                  forceUpdate:
                    description: Update the image even if none of the Application's Pods has it.
                    type: boolean
                  ignoreTags:
                    description: Globs.
                    items:
                      type: string
                    type: array
                  platforms:
                    description: Such as `linux/arm64`.
                    items:
                      type: string
                    type: array
                  pullSecret:
                    description: "`pullsecret:NAMESPACE/NAME` or `secret:NAMESPACE/NAME#KEY`."
                    type: string
                  updateStrategy:
                    description: "`semver`, `newest-build`, `alphabetical` or `digest`."
                    type: string
                type: object
              imagesVerification:
                description: A new version needs a cosign signature by this key. A key that is absent is inherited.
                properties:
                  cosignKey:
                    properties:
                      key:
                        type: string
                      secretName:
                        type: string
                    required:
                    - secretName
                    - key
                    type: object
                  enabled:
                    description: True if absent.
                    type: boolean
                type: object
              writeBackConfig:
                description: Where a new version is written. A field that is absent is inherited.
                properties:
                  gitConfig:
                    properties:
                      branch:
                        description: "`BRANCH`, or `BASE:BRANCH` to push to another than the one that is read."
                        type: string
                      pullRequest:
                        description: Propose an update instead of pushing it.
                        properties:
                          github:
                            type: object
                          gitlab:
                            type: object
                        type: object
                      repository:
                        description: In place of the source's.
                        type: string
                      writeBackTarget:
                        description: "`kustomization[:DIRECTORY]` or `helmvalues[:FILE]`."
                        type: string
                    type: object
                  method:
                    description: "`argocd` for the Application's parameters, `git`, or `git:secret:NAMESPACE/NAME`."
                    type: string
                type: object
            required:
            - applicationRefs
            type: object
          status:
            description: Written by the controller, and only when something in it has changed.
            properties:
              applicationsMatched:
                format: int32
                type: integer
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    status:
                      description: "`True` or `False`."
                      type: string
                    type:
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                type: array
              imagesManaged:
                format: int32
                type: integer
              lastCheckedAt:
                description: The last check that changed this status.
                format: date-time
                type: string
              lastUpdatedAt:
                format: date-time
                type: string
              observedGeneration:
                format: int64
                type: integer
              recentUpdates:
                items:
                  properties:
                    alias:
                      type: string
                    applicationsUpdated:
                      format: int32
                      type: integer
                    image:
                      type: string
                    message:
                      type: string
                    newVersion:
                      type: string
                    updatedAt:
                      format: date-time
                      type: string
                  required:
                  - alias
                  - image
                  - newVersion
                  - applicationsUpdated
                  - updatedAt
                  type: object
                type: array
            required:
            - applicationsMatched
            - imagesManaged
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
