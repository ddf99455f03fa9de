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
        description: A set of Kubernetes objects that is kept in step with a source.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          operation:
            description: A request to the controller, which removes it when it is done.
            properties:
              info:
                description: Notes to display with the operation.
                items:
                  properties:
                    name:
                      description: The name.
                      type: string
                    value:
                      description: The text.
                      type: string
                  required:
                  - name
                  - value
                  type: object
                type: array
              initiatedBy:
                description: Who asked.
                properties:
                  automated:
                    description: The controller itself asked.
                    type: boolean
                  username:
                    description: The user's name.
                    type: string
                type: object
              retry:
                description: How a failure is tried again.
                properties:
                  backoff:
                    description: How long to wait before each.
                    properties:
                      duration:
                        description: The base, such as `30s`. A bare number means seconds. The default is 5s.
                        type: string
                      factor:
                        description: What each retry multiplies the wait by. The default is 2.
                        format: int64
                        type: integer
                      maxDuration:
                        description: The longest wait. The default is 3m.
                        type: string
                    type: object
                  limit:
                    description: The most retries. A negative number means no limit.
                    format: int64
                    type: integer
                  refresh:
                    description: Moves to the newest revision for each retry.
                    type: boolean
                type: object
              sync:
                description: The sync to carry out.
                properties:
                  autoHealAttemptsCount:
                    description: How many times in a row drift has been healed.
                    format: int64
                    type: integer
                  dryRun:
                    description: Checks everything and changes nothing.
                    type: boolean
                  manifests:
                    description: Manifests to use in place of any source.
                    items:
                      type: string
                    type: array
                  prune:
                    description: Deletes objects that the source no longer has.
                    type: boolean
                  resources:
                    description: Limits the sync to these objects.
                    items:
                      properties:
                        group:
                          description: Its API group.
                          type: string
                        kind:
                          description: Its kind.
                          type: string
                        name:
                          description: Its name.
                          type: string
                        namespace:
                          description: Its namespace.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    type: array
                  revision:
                    description: The revision to sync. Empty means the source's.
                    type: string
                  revisions:
                    description: The revision of each of several sources.
                    items:
                      type: string
                    type: array
                  source:
                    description: A source to use in place of the application's, as in a rollback.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  sources:
                    description: The same, for several sources.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  syncOptions:
                    description: The options of this sync. Those of the sync policy are not inherited.
                    items:
                      type: string
                    type: array
                  syncStrategy:
                    description: Whether hooks run.
                    properties:
                      apply:
                        description: Applies the objects and runs no hooks.
                        properties:
                          force:
                            description: Deletes and recreates an object that cannot be updated.
                            type: boolean
                        type: object
                      hook:
                        description: Runs hooks too. This is the default.
                        properties:
                          force:
                            description: Deletes and recreates an object that cannot be updated.
                            type: boolean
                        type: object
                    type: object
                type: object
            type: object
          spec:
            description: What to deploy, where, and when.
            properties:
              destination:
                description: Where the objects go.
                properties:
                  name:
                    description: The cluster's name.
                    type: string
                  namespace:
                    description: The namespace. In an application, that of the objects that name none.
                    type: string
                  server:
                    description: The cluster's API address. Set this or `name`.
                    type: string
                type: object
              ignoreDifferences:
                description: Fields that may differ from the source without being drift.
                items:
                  properties:
                    group:
                      description: A glob on the API group. Empty means the core group.
                      type: string
                    jqPathExpressions:
                      description: Fields, as jq paths.
                      items:
                        type: string
                      type: array
                    jsonPointers:
                      description: Fields, as JSON pointers.
                      items:
                        type: string
                      type: array
                    kind:
                      description: A glob on the kind.
                      type: string
                    managedFieldsManagers:
                      description: The fields that these field managers own.
                      items:
                        type: string
                      type: array
                    name:
                      description: The objects' name. Empty means any.
                      type: string
                    namespace:
                      description: Their namespace. Empty means any.
                      type: string
                  required:
                  - kind
                  type: object
                type: array
              info:
                description: Notes to display with the application.
                items:
                  properties:
                    name:
                      description: The name.
                      type: string
                    value:
                      description: The text.
                      type: string
                  required:
                  - name
                  - value
                  type: object
                type: array
              project:
                description: The AppProject whose rules apply. Empty means `default`.
                type: string
              revisionHistoryLimit:
                description: How many syncs the history keeps. The default is 10.
                format: int64
                type: integer
              source:
                description: Where the objects come from.
                properties:
                  chart:
                    description: The chart's name, for a Helm repository.
                    type: string
                  directory:
                    description: Reads the source as plain manifests.
                    properties:
                      exclude:
                        description: Leaves out the files that match this glob, even if included.
                        type: string
                      include:
                        description: Reads only the files that match this glob.
                        type: string
                      jsonnet:
                        description: The inputs of Jsonnet files.
                        properties:
                          extVars:
                            description: External variables.
                            items:
                              properties:
                                code:
                                  description: Evaluates the value as Jsonnet.
                                  type: boolean
                                name:
                                  description: Its name.
                                  type: string
                                value:
                                  description: Its value.
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                          libs:
                            description: Library directories, from the repository's root.
                            items:
                              type: string
                            type: array
                          tlas:
                            description: Top-level arguments.
                            items:
                              properties:
                                code:
                                  description: Evaluates the value as Jsonnet.
                                  type: boolean
                                name:
                                  description: Its name.
                                  type: string
                                value:
                                  description: Its value.
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                        type: object
                      recurse:
                        description: Reads subdirectories too.
                        type: boolean
                    type: object
                  helm:
                    description: Renders the source with Helm.
                    properties:
                      apiVersions:
                        description: The API versions that the chart sees. Empty means the destination's.
                        items:
                          type: string
                        type: array
                      fileParameters:
                        description: Single values taken from the content of files.
                        items:
                          properties:
                            name:
                              description: The value's path.
                              type: string
                            path:
                              description: The file that holds the value.
                              type: string
                          type: object
                        type: array
                      ignoreMissingValueFiles:
                        description: Passes over value files that do not exist.
                        type: boolean
                      kubeVersion:
                        description: The Kubernetes version that the chart sees. Empty means the destination's.
                        type: string
                      namespace:
                        description: The release's namespace. Empty means the destination's.
                        type: string
                      parameters:
                        description: Single values, overriding all others.
                        items:
                          properties:
                            forceString:
                              description: Keeps the value a string even if it looks like a number or a boolean.
                              type: boolean
                            name:
                              description: The value's path, such as `image.tag`.
                              type: string
                            value:
                              description: The value.
                              type: string
                          type: object
                        type: array
                      passCredentials:
                        description: Sends the repository's credentials to other hosts too.
                        type: boolean
                      releaseName:
                        description: The release's name. Empty means the application's.
                        type: string
                      skipCrds:
                        description: Leaves out the chart's `crds` directory.
                        type: boolean
                      skipSchemaValidation:
                        description: Does not check the values against the chart's schema.
                        type: boolean
                      skipTests:
                        description: Leaves out the chart's tests.
                        type: boolean
                      valueFiles:
                        description: Files of values, each overriding those before it.
                        items:
                          type: string
                        type: array
                      values:
                        description: Values as YAML text, overriding the files.
                        type: string
                      valuesObject:
                        description: Values as a map. When set, `values` is not used.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      version:
                        description: The major version of Helm, such as `v3`.
                        type: string
                    type: object
                  kustomize:
                    description: Renders the source with Kustomize.
                    properties:
                      apiVersions:
                        description: The API versions that inflated charts see. Empty means the destination's.
                        items:
                          type: string
                        type: array
                      commonAnnotations:
                        additionalProperties:
                          type: string
                        description: Annotations for every object.
                        type: object
                      commonAnnotationsEnvsubst:
                        description: Expands build variables in the common annotations.
                        type: boolean
                      commonLabels:
                        additionalProperties:
                          type: string
                        description: Labels for every object.
                        type: object
                      components:
                        description: Paths of components to add.
                        items:
                          type: string
                        type: array
                      forceCommonAnnotations:
                        description: Overwrites annotations that the kustomization already sets.
                        type: boolean
                      forceCommonLabels:
                        description: Overwrites labels that the kustomization already sets.
                        type: boolean
                      ignoreMissingComponents:
                        description: Passes over components that do not exist.
                        type: boolean
                      images:
                        description: Image replacements, as in `old=new:tag`.
                        items:
                          type: string
                        type: array
                      kubeVersion:
                        description: The Kubernetes version that inflated charts see. Empty means the destination's.
                        type: string
                      labelIncludeTemplates:
                        description: >-
                          Puts the common labels on pod templates even when they are kept out of
                          selectors.
                        type: boolean
                      labelWithoutSelector:
                        description: Keeps the common labels out of selectors.
                        type: boolean
                      namePrefix:
                        description: Put before every name.
                        type: string
                      nameSuffix:
                        description: Put after every name.
                        type: string
                      namespace:
                        description: The namespace of every object.
                        type: string
                      patches:
                        description: Patches added after the kustomization's own.
                        items:
                          properties:
                            options:
                              additionalProperties:
                                type: boolean
                              description: Switches such as `allowNameChange`.
                              type: object
                            patch:
                              description: The patch itself.
                              type: string
                            path:
                              description: The file that holds the patch.
                              type: string
                            target:
                              description: The objects to patch.
                              properties:
                                annotationSelector:
                                  description: A selector on their annotations.
                                  type: string
                                group:
                                  description: Their API group.
                                  type: string
                                kind:
                                  description: Their kind.
                                  type: string
                                labelSelector:
                                  description: A selector on their labels.
                                  type: string
                                name:
                                  description: Their name.
                                  type: string
                                namespace:
                                  description: Their namespace.
                                  type: string
                                version:
                                  description: Their API version.
                                  type: string
                              type: object
                          type: object
                        type: array
                      replicas:
                        description: Replica counts to set.
                        items:
                          properties:
                            count:
                              description: The count.
                              x-kubernetes-int-or-string: true
                            name:
                              description: The workload's name.
                              type: string
                          required:
                          - name
                          - count
                          type: object
                        type: array
                      version:
                        description: One of the versions of Kustomize named in the settings.
                        type: string
                    type: object
                  name:
                    description: A name to display.
                    type: string
                  path:
                    description: The directory within the repository.
                    type: string
                  plugin:
                    description: Renders the source with a plugin.
                    properties:
                      env:
                        description: Environment variables for it.
                        items:
                          properties:
                            name:
                              description: The name.
                              type: string
                            value:
                              description: The text.
                              type: string
                          required:
                          - name
                          - value
                          type: object
                        type: array
                      name:
                        description: The plugin's name. Empty means whichever plugin recognises the source.
                        type: string
                      parameters:
                        description: Parameters for it.
                        items:
                          properties:
                            array:
                              description: Its value, if that is a list.
                              items:
                                type: string
                              type: array
                            map:
                              additionalProperties:
                                type: string
                              description: Its value, if that is a map.
                              type: object
                            name:
                              description: Its name.
                              type: string
                            string:
                              description: Its value, if that is text.
                              type: string
                          type: object
                        type: array
                    type: object
                  ref:
                    description: A name by which other sources reach this one's files, as in `$name/values.yaml`.
                    type: string
                  repoURL:
                    description: The address of a Git, Helm or OCI repository.
                    type: string
                  targetRevision:
                    description: A branch, tag, commit or version range. Empty means HEAD.
                    type: string
                required:
                - repoURL
                type: object
              sourceHydrator:
                description: Renders a source into a Git branch, from which the application syncs.
                properties:
                  drySource:
                    description: What is rendered.
                    properties:
                      directory:
                        description: Reads the source as plain manifests.
                        properties:
                          exclude:
                            description: Leaves out the files that match this glob, even if included.
                            type: string
                          include:
                            description: Reads only the files that match this glob.
                            type: string
                          jsonnet:
                            description: The inputs of Jsonnet files.
                            properties:
                              extVars:
                                description: External variables.
                                items:
                                  properties:
                                    code:
                                      description: Evaluates the value as Jsonnet.
                                      type: boolean
                                    name:
                                      description: Its name.
                                      type: string
                                    value:
                                      description: Its value.
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              libs:
                                description: Library directories, from the repository's root.
                                items:
                                  type: string
                                type: array
                              tlas:
                                description: Top-level arguments.
                                items:
                                  properties:
                                    code:
                                      description: Evaluates the value as Jsonnet.
                                      type: boolean
                                    name:
                                      description: Its name.
                                      type: string
                                    value:
                                      description: Its value.
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                            type: object
                          recurse:
                            description: Reads subdirectories too.
                            type: boolean
                        type: object
                      helm:
                        description: Renders the source with Helm.
                        properties:
                          apiVersions:
                            description: The API versions that the chart sees. Empty means the destination's.
                            items:
                              type: string
                            type: array
                          fileParameters:
                            description: Single values taken from the content of files.
                            items:
                              properties:
                                name:
                                  description: The value's path.
                                  type: string
                                path:
                                  description: The file that holds the value.
                                  type: string
                              type: object
                            type: array
                          ignoreMissingValueFiles:
                            description: Passes over value files that do not exist.
                            type: boolean
                          kubeVersion:
                            description: The Kubernetes version that the chart sees. Empty means the destination's.
                            type: string
                          namespace:
                            description: The release's namespace. Empty means the destination's.
                            type: string
                          parameters:
                            description: Single values, overriding all others.
                            items:
                              properties:
                                forceString:
                                  description: Keeps the value a string even if it looks like a number or a boolean.
                                  type: boolean
                                name:
                                  description: The value's path, such as `image.tag`.
                                  type: string
                                value:
                                  description: The value.
                                  type: string
                              type: object
                            type: array
                          passCredentials:
                            description: Sends the repository's credentials to other hosts too.
                            type: boolean
                          releaseName:
                            description: The release's name. Empty means the application's.
                            type: string
                          skipCrds:
                            description: Leaves out the chart's `crds` directory.
                            type: boolean
                          skipSchemaValidation:
                            description: Does not check the values against the chart's schema.
                            type: boolean
                          skipTests:
                            description: Leaves out the chart's tests.
                            type: boolean
                          valueFiles:
                            description: Files of values, each overriding those before it.
                            items:
                              type: string
                            type: array
                          values:
                            description: Values as YAML text, overriding the files.
                            type: string
                          valuesObject:
                            description: Values as a map. When set, `values` is not used.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          version:
                            description: The major version of Helm, such as `v3`.
                            type: string
                        type: object
                      kustomize:
                        description: Renders the source with Kustomize.
                        properties:
                          apiVersions:
                            description: The API versions that inflated charts see. Empty means the destination's.
                            items:
                              type: string
                            type: array
                          commonAnnotations:
                            additionalProperties:
                              type: string
                            description: Annotations for every object.
                            type: object
                          commonAnnotationsEnvsubst:
                            description: Expands build variables in the common annotations.
                            type: boolean
                          commonLabels:
                            additionalProperties:
                              type: string
                            description: Labels for every object.
                            type: object
                          components:
                            description: Paths of components to add.
                            items:
                              type: string
                            type: array
                          forceCommonAnnotations:
                            description: Overwrites annotations that the kustomization already sets.
                            type: boolean
                          forceCommonLabels:
                            description: Overwrites labels that the kustomization already sets.
                            type: boolean
                          ignoreMissingComponents:
                            description: Passes over components that do not exist.
                            type: boolean
                          images:
                            description: Image replacements, as in `old=new:tag`.
                            items:
                              type: string
                            type: array
                          kubeVersion:
                            description: The Kubernetes version that inflated charts see. Empty means the destination's.
                            type: string
                          labelIncludeTemplates:
                            description: >-
                              Puts the common labels on pod templates even when they are kept out of
                              selectors.
                            type: boolean
                          labelWithoutSelector:
                            description: Keeps the common labels out of selectors.
                            type: boolean
                          namePrefix:
                            description: Put before every name.
                            type: string
                          nameSuffix:
                            description: Put after every name.
                            type: string
                          namespace:
                            description: The namespace of every object.
                            type: string
                          patches:
                            description: Patches added after the kustomization's own.
                            items:
                              properties:
                                options:
                                  additionalProperties:
                                    type: boolean
                                  description: Switches such as `allowNameChange`.
                                  type: object
                                patch:
                                  description: The patch itself.
                                  type: string
                                path:
                                  description: The file that holds the patch.
                                  type: string
                                target:
                                  description: The objects to patch.
                                  properties:
                                    annotationSelector:
                                      description: A selector on their annotations.
                                      type: string
                                    group:
                                      description: Their API group.
                                      type: string
                                    kind:
                                      description: Their kind.
                                      type: string
                                    labelSelector:
                                      description: A selector on their labels.
                                      type: string
                                    name:
                                      description: Their name.
                                      type: string
                                    namespace:
                                      description: Their namespace.
                                      type: string
                                    version:
                                      description: Their API version.
                                      type: string
                                  type: object
                              type: object
                            type: array
                          replicas:
                            description: Replica counts to set.
                            items:
                              properties:
                                count:
                                  description: The count.
                                  x-kubernetes-int-or-string: true
                                name:
                                  description: The workload's name.
                                  type: string
                              required:
                              - name
                              - count
                              type: object
                            type: array
                          version:
                            description: One of the versions of Kustomize named in the settings.
                            type: string
                        type: object
                      path:
                        description: The directory within it.
                        type: string
                      plugin:
                        description: Renders the source with a plugin.
                        properties:
                          env:
                            description: Environment variables for it.
                            items:
                              properties:
                                name:
                                  description: The name.
                                  type: string
                                value:
                                  description: The text.
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                          name:
                            description: The plugin's name. Empty means whichever plugin recognises the source.
                            type: string
                          parameters:
                            description: Parameters for it.
                            items:
                              properties:
                                array:
                                  description: Its value, if that is a list.
                                  items:
                                    type: string
                                  type: array
                                map:
                                  additionalProperties:
                                    type: string
                                  description: Its value, if that is a map.
                                  type: object
                                name:
                                  description: Its name.
                                  type: string
                                string:
                                  description: Its value, if that is text.
                                  type: string
                              type: object
                            type: array
                        type: object
                      repoURL:
                        description: The Git repository's address.
                        type: string
                      targetRevision:
                        description: A branch, tag or commit.
                        type: string
                    required:
                    - repoURL
                    - path
                    - targetRevision
                    type: object
                  hydrateTo:
                    description: Where they are written, if not to the branch that is synced.
                    properties:
                      targetBranch:
                        description: The branch.
                        type: string
                    required:
                    - targetBranch
                    type: object
                  syncSource:
                    description: Where the application reads the rendered manifests.
                    properties:
                      path:
                        description: The directory.
                        type: string
                      targetBranch:
                        description: The branch.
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
                description: Several sources, whose objects are joined. When set, `source` is not used.
                items:
                  properties:
                    chart:
                      description: The chart's name, for a Helm repository.
                      type: string
                    directory:
                      description: Reads the source as plain manifests.
                      properties:
                        exclude:
                          description: Leaves out the files that match this glob, even if included.
                          type: string
                        include:
                          description: Reads only the files that match this glob.
                          type: string
                        jsonnet:
                          description: The inputs of Jsonnet files.
                          properties:
                            extVars:
                              description: External variables.
                              items:
                                properties:
                                  code:
                                    description: Evaluates the value as Jsonnet.
                                    type: boolean
                                  name:
                                    description: Its name.
                                    type: string
                                  value:
                                    description: Its value.
                                    type: string
                                required:
                                - name
                                - value
                                type: object
                              type: array
                            libs:
                              description: Library directories, from the repository's root.
                              items:
                                type: string
                              type: array
                            tlas:
                              description: Top-level arguments.
                              items:
                                properties:
                                  code:
                                    description: Evaluates the value as Jsonnet.
                                    type: boolean
                                  name:
                                    description: Its name.
                                    type: string
                                  value:
                                    description: Its value.
                                    type: string
                                required:
                                - name
                                - value
                                type: object
                              type: array
                          type: object
                        recurse:
                          description: Reads subdirectories too.
                          type: boolean
                      type: object
                    helm:
                      description: Renders the source with Helm.
                      properties:
                        apiVersions:
                          description: The API versions that the chart sees. Empty means the destination's.
                          items:
                            type: string
                          type: array
                        fileParameters:
                          description: Single values taken from the content of files.
                          items:
                            properties:
                              name:
                                description: The value's path.
                                type: string
                              path:
                                description: The file that holds the value.
                                type: string
                            type: object
                          type: array
                        ignoreMissingValueFiles:
                          description: Passes over value files that do not exist.
                          type: boolean
                        kubeVersion:
                          description: The Kubernetes version that the chart sees. Empty means the destination's.
                          type: string
                        namespace:
                          description: The release's namespace. Empty means the destination's.
                          type: string
                        parameters:
                          description: Single values, overriding all others.
                          items:
                            properties:
                              forceString:
                                description: Keeps the value a string even if it looks like a number or a boolean.
                                type: boolean
                              name:
                                description: The value's path, such as `image.tag`.
                                type: string
                              value:
                                description: The value.
                                type: string
                            type: object
                          type: array
                        passCredentials:
                          description: Sends the repository's credentials to other hosts too.
                          type: boolean
                        releaseName:
                          description: The release's name. Empty means the application's.
                          type: string
                        skipCrds:
                          description: Leaves out the chart's `crds` directory.
                          type: boolean
                        skipSchemaValidation:
                          description: Does not check the values against the chart's schema.
                          type: boolean
                        skipTests:
                          description: Leaves out the chart's tests.
                          type: boolean
                        valueFiles:
                          description: Files of values, each overriding those before it.
                          items:
                            type: string
                          type: array
                        values:
                          description: Values as YAML text, overriding the files.
                          type: string
                        valuesObject:
                          description: Values as a map. When set, `values` is not used.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        version:
                          description: The major version of Helm, such as `v3`.
                          type: string
                      type: object
                    kustomize:
                      description: Renders the source with Kustomize.
                      properties:
                        apiVersions:
                          description: The API versions that inflated charts see. Empty means the destination's.
                          items:
                            type: string
                          type: array
                        commonAnnotations:
                          additionalProperties:
                            type: string
                          description: Annotations for every object.
                          type: object
                        commonAnnotationsEnvsubst:
                          description: Expands build variables in the common annotations.
                          type: boolean
                        commonLabels:
                          additionalProperties:
                            type: string
                          description: Labels for every object.
                          type: object
                        components:
                          description: Paths of components to add.
                          items:
                            type: string
                          type: array
                        forceCommonAnnotations:
                          description: Overwrites annotations that the kustomization already sets.
                          type: boolean
                        forceCommonLabels:
                          description: Overwrites labels that the kustomization already sets.
                          type: boolean
                        ignoreMissingComponents:
                          description: Passes over components that do not exist.
                          type: boolean
                        images:
                          description: Image replacements, as in `old=new:tag`.
                          items:
                            type: string
                          type: array
                        kubeVersion:
                          description: The Kubernetes version that inflated charts see. Empty means the destination's.
                          type: string
                        labelIncludeTemplates:
                          description: >-
                            Puts the common labels on pod templates even when they are kept out of
                            selectors.
                          type: boolean
                        labelWithoutSelector:
                          description: Keeps the common labels out of selectors.
                          type: boolean
                        namePrefix:
                          description: Put before every name.
                          type: string
                        nameSuffix:
                          description: Put after every name.
                          type: string
                        namespace:
                          description: The namespace of every object.
                          type: string
                        patches:
                          description: Patches added after the kustomization's own.
                          items:
                            properties:
                              options:
                                additionalProperties:
                                  type: boolean
                                description: Switches such as `allowNameChange`.
                                type: object
                              patch:
                                description: The patch itself.
                                type: string
                              path:
                                description: The file that holds the patch.
                                type: string
                              target:
                                description: The objects to patch.
                                properties:
                                  annotationSelector:
                                    description: A selector on their annotations.
                                    type: string
                                  group:
                                    description: Their API group.
                                    type: string
                                  kind:
                                    description: Their kind.
                                    type: string
                                  labelSelector:
                                    description: A selector on their labels.
                                    type: string
                                  name:
                                    description: Their name.
                                    type: string
                                  namespace:
                                    description: Their namespace.
                                    type: string
                                  version:
                                    description: Their API version.
                                    type: string
                                type: object
                            type: object
                          type: array
                        replicas:
                          description: Replica counts to set.
                          items:
                            properties:
                              count:
                                description: The count.
                                x-kubernetes-int-or-string: true
                              name:
                                description: The workload's name.
                                type: string
                            required:
                            - name
                            - count
                            type: object
                          type: array
                        version:
                          description: One of the versions of Kustomize named in the settings.
                          type: string
                      type: object
                    name:
                      description: A name to display.
                      type: string
                    path:
                      description: The directory within the repository.
                      type: string
                    plugin:
                      description: Renders the source with a plugin.
                      properties:
                        env:
                          description: Environment variables for it.
                          items:
                            properties:
                              name:
                                description: The name.
                                type: string
                              value:
                                description: The text.
                                type: string
                            required:
                            - name
                            - value
                            type: object
                          type: array
                        name:
                          description: The plugin's name. Empty means whichever plugin recognises the source.
                          type: string
                        parameters:
                          description: Parameters for it.
                          items:
                            properties:
                              array:
                                description: Its value, if that is a list.
                                items:
                                  type: string
                                type: array
                              map:
                                additionalProperties:
                                  type: string
                                description: Its value, if that is a map.
                                type: object
                              name:
                                description: Its name.
                                type: string
                              string:
                                description: Its value, if that is text.
                                type: string
                            type: object
                          type: array
                      type: object
                    ref:
                      description: A name by which other sources reach this one's files, as in `$name/values.yaml`.
                      type: string
                    repoURL:
                      description: The address of a Git, Helm or OCI repository.
                      type: string
                    targetRevision:
                      description: A branch, tag, commit or version range. Empty means HEAD.
                      type: string
                  required:
                  - repoURL
                  type: object
                type: array
              syncPolicy:
                description: When and how to sync.
                properties:
                  automated:
                    description: Syncs without being asked.
                    properties:
                      allowEmpty:
                        description: Prunes even when the source has no objects at all.
                        type: boolean
                      enabled:
                        description: Set to false to turn automated sync off.
                        type: boolean
                      prune:
                        description: Deletes objects that the source no longer has.
                        type: boolean
                      selfHeal:
                        description: Reverts changes made in the cluster.
                        type: boolean
                    type: object
                  managedNamespaceMetadata:
                    description: Metadata for the namespace that `CreateNamespace=true` makes.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Its annotations.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Its labels.
                        type: object
                    type: object
                  retry:
                    description: How a failed sync is tried again.
                    properties:
                      backoff:
                        description: How long to wait before each.
                        properties:
                          duration:
                            description: The base, such as `30s`. A bare number means seconds. The default is 5s.
                            type: string
                          factor:
                            description: What each retry multiplies the wait by. The default is 2.
                            format: int64
                            type: integer
                          maxDuration:
                            description: The longest wait. The default is 3m.
                            type: string
                        type: object
                      limit:
                        description: The most retries. A negative number means no limit.
                        format: int64
                        type: integer
                      refresh:
                        description: Moves to the newest revision for each retry.
                        type: boolean
                    type: object
                  syncOptions:
                    description: Options such as `CreateNamespace=true`.
                    items:
                      type: string
                    type: array
                type: object
            required:
            - project
            - destination
            type: object
          status:
            description: What the controller last saw and did.
            properties:
              conditions:
                description: Errors and warnings.
                items:
                  properties:
                    lastTransitionTime:
                      description: When the message last changed.
                      format: date-time
                      type: string
                    message:
                      description: The details.
                      type: string
                    type:
                      description: Its type, such as ComparisonError.
                      type: string
                  required:
                  - type
                  - message
                  type: object
                type: array
              controllerNamespace:
                description: The controller's namespace.
                type: string
              health:
                description: The worst health among the objects.
                properties:
                  lastTransitionTime:
                    description: When the status last changed.
                    format: date-time
                    type: string
                  message:
                    description: Why.
                    type: string
                  status:
                    description: Healthy, Suspended, Progressing, Missing, Degraded or Unknown.
                    type: string
                type: object
              history:
                description: The latest successful syncs, oldest first.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              observedAt:
                description: Written only by old versions of Argo CD.
                format: date-time
                type: string
              operationState:
                description: The operation under way, or the last one.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              reconciledAt:
                description: When the source was last compared with the cluster.
                format: date-time
                type: string
              resourceHealthSource:
                description: "`appTree` when the entries of `resources` are stored without their health."
                type: string
              resources:
                description: Every object that the application manages.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              sourceHydrator:
                description: The state of hydration.
                properties:
                  currentOperation:
                    description: The hydration under way, or the last one.
                    properties:
                      drySHA:
                        description: The commit that it read.
                        type: string
                      finishedAt:
                        description: When it ended.
                        format: date-time
                        type: string
                      hydratedSHA:
                        description: The commit that it wrote.
                        type: string
                      message:
                        description: The details.
                        type: string
                      phase:
                        description: Hydrating, Hydrated or Failed.
                        type: string
                      sourceHydrator:
                        description: Its configuration.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      startedAt:
                        description: When it began.
                        format: date-time
                        type: string
                    required:
                    - phase
                    - message
                    type: object
                  lastSuccessfulOperation:
                    description: The last one that succeeded.
                    properties:
                      drySHA:
                        description: The commit that it read.
                        type: string
                      hydratedSHA:
                        description: The commit that it wrote.
                        type: string
                      sourceHydrator:
                        description: Its configuration.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                type: object
              sourceType:
                description: The tool that rendered the source.
                type: string
              sourceTypes:
                description: The tool for each of several sources.
                items:
                  type: string
                type: array
              summary:
                description: Images and addresses found among the objects.
                properties:
                  externalURLs:
                    description: Addresses at which the application is reached.
                    items:
                      type: string
                    type: array
                  images:
                    description: Container images.
                    items:
                      type: string
                    type: array
                type: object
              sync:
                description: Whether the cluster matches the source.
                properties:
                  comparedTo:
                    description: The parts of the spec that were compared.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  revision:
                    description: The commit or chart version that was compared.
                    type: string
                  revisions:
                    description: The same, for each of several sources.
                    items:
                      type: string
                    type: array
                  status:
                    description: Synced, OutOfSync or Unknown.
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
    subresources: {}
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
        description: The rules for a group of Applications.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What a group of applications may do.
            properties:
              clusterResourceBlacklist:
                description: The cluster-scoped objects that are forbidden.
                items:
                  properties:
                    group:
                      description: The API group. Empty means the core group.
                      type: string
                    kind:
                      description: The kind.
                      type: string
                    name:
                      description: The name. Empty means any.
                      type: string
                  required:
                  - group
                  - kind
                  type: object
                type: array
              clusterResourceWhitelist:
                description: The cluster-scoped objects that are allowed. Without it, none is.
                items:
                  properties:
                    group:
                      description: The API group. Empty means the core group.
                      type: string
                    kind:
                      description: The kind.
                      type: string
                    name:
                      description: The name. Empty means any.
                      type: string
                  required:
                  - group
                  - kind
                  type: object
                type: array
              description:
                description: What the project is for.
                type: string
              destinationServiceAccounts:
                description: The service accounts that syncs act as, when impersonation is on.
                items:
                  properties:
                    defaultServiceAccount:
                      description: The account, as `name` or `namespace:name`.
                      type: string
                    namespace:
                      description: A glob on the namespace.
                      type: string
                    server:
                      description: A glob on the cluster's address.
                      type: string
                  required:
                  - server
                  - defaultServiceAccount
                  type: object
                type: array
              destinations:
                description: >-
                  Globs on the clusters and namespaces that may be deployed to. One that starts
                  with `!` forbids.
                items:
                  properties:
                    name:
                      description: The cluster's name.
                      type: string
                    namespace:
                      description: The namespace. In an application, that of the objects that name none.
                      type: string
                    server:
                      description: The cluster's API address. Set this or `name`.
                      type: string
                  type: object
                type: array
              namespaceResourceBlacklist:
                description: The namespaced kinds that are forbidden.
                items:
                  properties:
                    group:
                      description: The API group. Empty means the core group.
                      type: string
                    kind:
                      description: The kind.
                      type: string
                  required:
                  - group
                  - kind
                  type: object
                type: array
              namespaceResourceWhitelist:
                description: >-
                  The namespaced kinds that are allowed. Without it, all are; with an empty list,
                  none is.
                items:
                  properties:
                    group:
                      description: The API group. Empty means the core group.
                      type: string
                    kind:
                      description: The kind.
                      type: string
                  required:
                  - group
                  - kind
                  type: object
                type: array
              orphanedResources:
                description: Looks for objects that belong to no application.
                properties:
                  ignore:
                    description: Objects that are not reported.
                    items:
                      properties:
                        group:
                          description: The API group. Empty means the core group.
                          type: string
                        kind:
                          description: The kind. Empty means any.
                          type: string
                        name:
                          description: The name. Empty means any.
                          type: string
                      type: object
                    type: array
                  warn:
                    description: Gives a warning to each application that has some in its namespace.
                    type: boolean
                type: object
              permitOnlyProjectScopedClusters:
                description: Allows only the clusters that belong to the project.
                type: boolean
              roles:
                description: Roles within the project.
                items:
                  properties:
                    description:
                      description: What it is for.
                      type: string
                    groups:
                      description: The groups that have it.
                      items:
                        type: string
                      type: array
                    jwtTokens:
                      description: The tokens issued for it.
                      items:
                        properties:
                          exp:
                            description: When it expires, if it does.
                            format: int64
                            type: integer
                          iat:
                            description: When it was issued, in seconds since 1970.
                            format: int64
                            type: integer
                          id:
                            description: Its identifier.
                            type: string
                        required:
                        - iat
                        type: object
                      type: array
                    name:
                      description: Its name.
                      type: string
                    policies:
                      description: Its RBAC rules.
                      items:
                        type: string
                      type: array
                  required:
                  - name
                  type: object
                type: array
              signatureKeys:
                description: The keys with which commits must be signed.
                items:
                  properties:
                    keyID:
                      description: Its identifier, in hexadecimal.
                      type: string
                  required:
                  - keyID
                  type: object
                type: array
              sourceNamespaces:
                description: Further namespaces whose Applications may use the project.
                items:
                  type: string
                type: array
              sourceRepos:
                description: Globs on the repositories that may be sources. One that starts with `!` forbids.
                items:
                  type: string
                type: array
              syncWindows:
                description: When syncs are allowed or denied.
                items:
                  properties:
                    andOperator:
                      description: An application must match every one of those lists that is set, not just one.
                      type: boolean
                    applications:
                      description: Globs on the names of the applications that it covers.
                      items:
                        type: string
                      type: array
                    clusters:
                      description: Globs on their clusters' names or addresses.
                      items:
                        type: string
                      type: array
                    description:
                      description: What it is for.
                      type: string
                    duration:
                      description: How long it lasts, such as `1h`.
                      type: string
                    kind:
                      description: "`allow` or `deny`."
                      type: string
                    manualSync:
                      description: Does not block manual syncs.
                      type: boolean
                    namespaces:
                      description: Globs on their destination namespaces.
                      items:
                        type: string
                      type: array
                    schedule:
                      description: When it starts, as five cron fields.
                      type: string
                    timeZone:
                      description: The schedule's time zone. The default is UTC.
                      type: string
                  type: object
                type: array
            type: object
          status:
            description: What the server records about a project.
            properties:
              jwtTokensByRole:
                additionalProperties:
                  properties:
                    items:
                      description: The tokens.
                      items:
                        properties:
                          exp:
                            description: When it expires, if it does.
                            format: int64
                            type: integer
                          iat:
                            description: When it was issued, in seconds since 1970.
                            format: int64
                            type: integer
                          id:
                            description: Its identifier.
                            type: string
                        required:
                        - iat
                        type: object
                      type: array
                  type: object
                description: The tokens issued for each role.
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
        description: Applications that are generated from a template.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: A template, and the parameters from which Applications are made with it.
            properties:
              applyNestedSelectors:
                description: "Has no effect: nested selectors always apply."
                type: boolean
              generators:
                description: Where the parameters come from. Each set of them gives one Application.
                items:
                  properties:
                    clusterDecisionResource:
                      description: The clusters that another resource has chosen.
                      properties:
                        configMapRef:
                          description: The ConfigMap that describes how to read that kind.
                          type: string
                        labelSelector:
                          description: Selects resources by their labels instead.
                          properties:
                            matchExpressions:
                              description: Further conditions, all of which must hold.
                              items:
                                properties:
                                  key:
                                    description: The label.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist.
                                    type: string
                                  values:
                                    description: The values for In and NotIn.
                                    items:
                                      type: string
                                    type: array
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: Labels that must have exactly these values.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        name:
                          description: The resource's name.
                          type: string
                        requeueAfterSeconds:
                          description: How often to look again.
                          format: int64
                          type: integer
                        template:
                          description: Merged over the set's template.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        values:
                          additionalProperties:
                            type: string
                          description: Further parameters, which may use the generated ones.
                          type: object
                      required:
                      - configMapRef
                      type: object
                    clusters:
                      description: The registered clusters.
                      properties:
                        flatList:
                          description: Gives one set of parameters that lists all the clusters.
                          type: boolean
                        selector:
                          description: Selects by the labels of the clusters' Secrets.
                          properties:
                            matchExpressions:
                              description: Further conditions, all of which must hold.
                              items:
                                properties:
                                  key:
                                    description: The label.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist.
                                    type: string
                                  values:
                                    description: The values for In and NotIn.
                                    items:
                                      type: string
                                    type: array
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: Labels that must have exactly these values.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        template:
                          description: Merged over the set's template.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        values:
                          additionalProperties:
                            type: string
                          description: Further parameters, which may use the generated ones.
                          type: object
                      type: object
                    git:
                      description: Directories or files in Git.
                      properties:
                        directories:
                          description: The directories.
                          items:
                            properties:
                              exclude:
                                description: Leaves out what it matches.
                                type: boolean
                              path:
                                description: A glob.
                                type: string
                            required:
                            - path
                            type: object
                          type: array
                        files:
                          description: The files, whose content becomes parameters.
                          items:
                            properties:
                              exclude:
                                description: Leaves out what it matches.
                                type: boolean
                              path:
                                description: A glob.
                                type: string
                            required:
                            - path
                            type: object
                          type: array
                        pathParamPrefix:
                          description: Put before the names of the path parameters.
                          type: string
                        repoURL:
                          description: The repository's address.
                          type: string
                        requeueAfterSeconds:
                          description: How often to look again.
                          format: int64
                          type: integer
                        revision:
                          description: A branch, tag or commit.
                          type: string
                        template:
                          description: Merged over the set's template.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        values:
                          additionalProperties:
                            type: string
                          description: Further parameters, which may use the generated ones.
                          type: object
                      required:
                      - repoURL
                      - revision
                      type: object
                    list:
                      description: A fixed list.
                      properties:
                        elements:
                          description: One map for each Application.
                          items:
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        elementsYaml:
                          description: More of them, as YAML text.
                          type: string
                        template:
                          description: Merged over the set's template.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                    matrix:
                      description: Every combination from several generators.
                      properties:
                        generators:
                          description: Two or more. Each may use the parameters of those before it.
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        template:
                          description: Merged over the set's template.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - generators
                      type: object
                    merge:
                      description: One generator, overridden by others.
                      properties:
                        generators:
                          description: The base, then the overrides.
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        mergeKeys:
                          description: The parameters that must be equal for an override to apply.
                          items:
                            type: string
                          type: array
                        template:
                          description: Merged over the set's template.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - generators
                      - mergeKeys
                      type: object
                    plugin:
                      description: The answer of an HTTP service.
                      properties:
                        configMapRef:
                          description: The ConfigMap with the service's address and token.
                          properties:
                            name:
                              description: Its name.
                              type: string
                          required:
                          - name
                          type: object
                        input:
                          description: What is sent to it.
                          properties:
                            parameters:
                              additionalProperties:
                                x-kubernetes-preserve-unknown-fields: true
                              description: Values of any type.
                              type: object
                          type: object
                        requeueAfterSeconds:
                          description: How often to look again.
                          format: int64
                          type: integer
                        template:
                          description: Merged over the set's template.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        values:
                          additionalProperties:
                            type: string
                          description: Further parameters, which may use the generated ones.
                          type: object
                      required:
                      - configMapRef
                      type: object
                    pullRequest:
                      description: A repository's open pull requests.
                      properties:
                        azuredevops:
                          description: Azure DevOps.
                          properties:
                            api:
                              description: The API's address.
                              type: string
                            labels:
                              description: Labels that a pull request must have.
                              items:
                                type: string
                              type: array
                            organization:
                              description: The organization.
                              type: string
                            project:
                              description: The project.
                              type: string
                            repo:
                              description: The repository.
                              type: string
                            tokenRef:
                              description: The access token.
                              properties:
                                key:
                                  description: The key.
                                  type: string
                                secretName:
                                  description: The Secret.
                                  type: string
                              required:
                              - secretName
                              - key
                              type: object
                          required:
                          - organization
                          - project
                          - repo
                          type: object
                        bitbucket:
                          description: Bitbucket Cloud.
                          properties:
                            api:
                              description: The API's address.
                              type: string
                            basicAuth:
                              description: A user and a password.
                              properties:
                                passwordRef:
                                  description: The password.
                                  properties:
                                    key:
                                      description: The key.
                                      type: string
                                    secretName:
                                      description: The Secret.
                                      type: string
                                  required:
                                  - secretName
                                  - key
                                  type: object
                                username:
                                  description: The user.
                                  type: string
                              required:
                              - username
                              - passwordRef
                              type: object
                            bearerToken:
                              description: A token, in place of those.
                              properties:
                                tokenRef:
                                  description: The token.
                                  properties:
                                    key:
                                      description: The key.
                                      type: string
                                    secretName:
                                      description: The Secret.
                                      type: string
                                  required:
                                  - secretName
                                  - key
                                  type: object
                              required:
                              - tokenRef
                              type: object
                            owner:
                              description: The owning user or organization.
                              type: string
                            repo:
                              description: The repository.
                              type: string
                          required:
                          - owner
                          - repo
                          type: object
                        bitbucketServer:
                          description: Bitbucket Server.
                          properties:
                            api:
                              description: The API's address.
                              type: string
                            basicAuth:
                              description: A user and a password.
                              properties:
                                passwordRef:
                                  description: The password.
                                  properties:
                                    key:
                                      description: The key.
                                      type: string
                                    secretName:
                                      description: The Secret.
                                      type: string
                                  required:
                                  - secretName
                                  - key
                                  type: object
                                username:
                                  description: The user.
                                  type: string
                              required:
                              - username
                              - passwordRef
                              type: object
                            bearerToken:
                              description: A token, in place of those.
                              properties:
                                tokenRef:
                                  description: The token.
                                  properties:
                                    key:
                                      description: The key.
                                      type: string
                                    secretName:
                                      description: The Secret.
                                      type: string
                                  required:
                                  - secretName
                                  - key
                                  type: object
                              required:
                              - tokenRef
                              type: object
                            caRef:
                              description: Certificates to trust.
                              properties:
                                configMapName:
                                  description: The ConfigMap.
                                  type: string
                                key:
                                  description: The key.
                                  type: string
                              required:
                              - configMapName
                              - key
                              type: object
                            insecure:
                              description: Does not verify the server's certificate.
                              type: boolean
                            project:
                              description: The project.
                              type: string
                            repo:
                              description: The repository.
                              type: string
                          required:
                          - project
                          - repo
                          - api
                          type: object
                        continueOnRepoNotFoundError:
                          description: Treats a missing repository as one without pull requests.
                          type: boolean
                        filters:
                          description: A pull request must pass one of these.
                          items:
                            properties:
                              branchMatch:
                                description: A regular expression on its branch.
                                type: string
                              targetBranchMatch:
                                description: A regular expression on the branch that it would merge into.
                                type: string
                              titleMatch:
                                description: A regular expression on its title.
                                type: string
                            type: object
                          type: array
                        gitea:
                          description: Gitea.
                          properties:
                            api:
                              description: The API's address.
                              type: string
                            insecure:
                              description: Does not verify the server's certificate.
                              type: boolean
                            labels:
                              description: Labels that a pull request must have.
                              items:
                                type: string
                              type: array
                            owner:
                              description: The owning user or organization.
                              type: string
                            repo:
                              description: The repository.
                              type: string
                            tokenRef:
                              description: The access token.
                              properties:
                                key:
                                  description: The key.
                                  type: string
                                secretName:
                                  description: The Secret.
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
                          description: GitHub.
                          properties:
                            api:
                              description: The API's address.
                              type: string
                            appSecretName:
                              description: A Secret with a GitHub App's credentials.
                              type: string
                            labels:
                              description: Labels that a pull request must have.
                              items:
                                type: string
                              type: array
                            owner:
                              description: The owning user or organization.
                              type: string
                            repo:
                              description: The repository.
                              type: string
                            tokenRef:
                              description: The access token.
                              properties:
                                key:
                                  description: The key.
                                  type: string
                                secretName:
                                  description: The Secret.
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
                          description: GitLab.
                          properties:
                            api:
                              description: The API's address.
                              type: string
                            caRef:
                              description: Certificates to trust.
                              properties:
                                configMapName:
                                  description: The ConfigMap.
                                  type: string
                                key:
                                  description: The key.
                                  type: string
                              required:
                              - configMapName
                              - key
                              type: object
                            insecure:
                              description: Does not verify the server's certificate.
                              type: boolean
                            labels:
                              description: Labels that a pull request must have.
                              items:
                                type: string
                              type: array
                            project:
                              description: The project.
                              type: string
                            pullRequestState:
                              description: The state that they must be in.
                              type: string
                            tokenRef:
                              description: The access token.
                              properties:
                                key:
                                  description: The key.
                                  type: string
                                secretName:
                                  description: The Secret.
                                  type: string
                              required:
                              - secretName
                              - key
                              type: object
                          required:
                          - project
                          type: object
                        requeueAfterSeconds:
                          description: How often to look again.
                          format: int64
                          type: integer
                        template:
                          description: Merged over the set's template.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        values:
                          additionalProperties:
                            type: string
                          description: Further parameters, which may use the generated ones.
                          type: object
                      type: object
                    scmProvider:
                      description: The repositories on a Git host.
                      properties:
                        awsCodeCommit:
                          description: AWS CodeCommit.
                          properties:
                            allBranches:
                              description: Takes every branch, not just the default one.
                              type: boolean
                            region:
                              description: The region.
                              type: string
                            role:
                              description: The role to assume.
                              type: string
                            tagFilters:
                              description: Tags that a repository must have.
                              items:
                                properties:
                                  key:
                                    description: Its key.
                                    type: string
                                  value:
                                    description: Its value. Empty means any.
                                    type: string
                                required:
                                - key
                                type: object
                              type: array
                          type: object
                        azureDevOps:
                          description: Azure DevOps.
                          properties:
                            accessTokenRef:
                              description: The access token.
                              properties:
                                key:
                                  description: The key.
                                  type: string
                                secretName:
                                  description: The Secret.
                                  type: string
                              required:
                              - secretName
                              - key
                              type: object
                            allBranches:
                              description: Takes every branch, not just the default one.
                              type: boolean
                            api:
                              description: The API's address.
                              type: string
                            organization:
                              description: The organization.
                              type: string
                            teamProject:
                              description: The project.
                              type: string
                          required:
                          - organization
                          - teamProject
                          - accessTokenRef
                          type: object
                        bitbucket:
                          description: Bitbucket Cloud.
                          properties:
                            allBranches:
                              description: Takes every branch, not just the default one.
                              type: boolean
                            appPasswordRef:
                              description: That user's app password.
                              properties:
                                key:
                                  description: The key.
                                  type: string
                                secretName:
                                  description: The Secret.
                                  type: string
                              required:
                              - secretName
                              - key
                              type: object
                            owner:
                              description: The owning user or organization.
                              type: string
                            user:
                              description: The user to log in as.
                              type: string
                          required:
                          - owner
                          - user
                          - appPasswordRef
                          type: object
                        bitbucketServer:
                          description: Bitbucket Server.
                          properties:
                            allBranches:
                              description: Takes every branch, not just the default one.
                              type: boolean
                            api:
                              description: The API's address.
                              type: string
                            basicAuth:
                              description: A user and a password.
                              properties:
                                passwordRef:
                                  description: The password.
                                  properties:
                                    key:
                                      description: The key.
                                      type: string
                                    secretName:
                                      description: The Secret.
                                      type: string
                                  required:
                                  - secretName
                                  - key
                                  type: object
                                username:
                                  description: The user.
                                  type: string
                              required:
                              - username
                              - passwordRef
                              type: object
                            bearerToken:
                              description: A token, in place of those.
                              properties:
                                tokenRef:
                                  description: The token.
                                  properties:
                                    key:
                                      description: The key.
                                      type: string
                                    secretName:
                                      description: The Secret.
                                      type: string
                                  required:
                                  - secretName
                                  - key
                                  type: object
                              required:
                              - tokenRef
                              type: object
                            caRef:
                              description: Certificates to trust.
                              properties:
                                configMapName:
                                  description: The ConfigMap.
                                  type: string
                                key:
                                  description: The key.
                                  type: string
                              required:
                              - configMapName
                              - key
                              type: object
                            insecure:
                              description: Does not verify the server's certificate.
                              type: boolean
                            project:
                              description: The project.
                              type: string
                          required:
                          - project
                          - api
                          type: object
                        cloneProtocol:
                          description: "The protocol in the `url` parameter: ssh or https."
                          type: string
                        filters:
                          description: A repository must pass one of these.
                          items:
                            properties:
                              branchMatch:
                                description: A regular expression on the branch.
                                type: string
                              labelMatch:
                                description: A regular expression on one of its labels.
                                type: string
                              pathsDoNotExist:
                                description: Paths that it must not have.
                                items:
                                  type: string
                                type: array
                              pathsExist:
                                description: Paths that it must have.
                                items:
                                  type: string
                                type: array
                              repositoryMatch:
                                description: A regular expression on its name.
                                type: string
                            type: object
                          type: array
                        gitea:
                          description: Gitea.
                          properties:
                            allBranches:
                              description: Takes every branch, not just the default one.
                              type: boolean
                            api:
                              description: The API's address.
                              type: string
                            insecure:
                              description: Does not verify the server's certificate.
                              type: boolean
                            owner:
                              description: The owning user or organization.
                              type: string
                            tokenRef:
                              description: The access token.
                              properties:
                                key:
                                  description: The key.
                                  type: string
                                secretName:
                                  description: The Secret.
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
                          description: GitHub.
                          properties:
                            allBranches:
                              description: Takes every branch, not just the default one.
                              type: boolean
                            api:
                              description: The API's address.
                              type: string
                            appSecretName:
                              description: A Secret with a GitHub App's credentials.
                              type: string
                            organization:
                              description: The organization.
                              type: string
                            tokenRef:
                              description: The access token.
                              properties:
                                key:
                                  description: The key.
                                  type: string
                                secretName:
                                  description: The Secret.
                                  type: string
                              required:
                              - secretName
                              - key
                              type: object
                          required:
                          - organization
                          type: object
                        gitlab:
                          description: GitLab.
                          properties:
                            allBranches:
                              description: Takes every branch, not just the default one.
                              type: boolean
                            api:
                              description: The API's address.
                              type: string
                            caRef:
                              description: Certificates to trust.
                              properties:
                                configMapName:
                                  description: The ConfigMap.
                                  type: string
                                key:
                                  description: The key.
                                  type: string
                              required:
                              - configMapName
                              - key
                              type: object
                            group:
                              description: The group's number or path.
                              type: string
                            includeSharedProjects:
                              description: Takes projects shared with the group too. The default is true.
                              type: boolean
                            includeSubgroups:
                              description: Looks in its subgroups too.
                              type: boolean
                            insecure:
                              description: Does not verify the server's certificate.
                              type: boolean
                            tokenRef:
                              description: The access token.
                              properties:
                                key:
                                  description: The key.
                                  type: string
                                secretName:
                                  description: The Secret.
                                  type: string
                              required:
                              - secretName
                              - key
                              type: object
                            topic:
                              description: A topic that a project must have.
                              type: string
                          required:
                          - group
                          type: object
                        requeueAfterSeconds:
                          description: How often to look again.
                          format: int64
                          type: integer
                        template:
                          description: Merged over the set's template.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        values:
                          additionalProperties:
                            type: string
                          description: Further parameters, which may use the generated ones.
                          type: object
                      type: object
                    selector:
                      description: Keeps only the parameters that match.
                      properties:
                        matchExpressions:
                          description: Further conditions, all of which must hold.
                          items:
                            properties:
                              key:
                                description: The label.
                                type: string
                              operator:
                                description: In, NotIn, Exists or DoesNotExist.
                                type: string
                              values:
                                description: The values for In and NotIn.
                                items:
                                  type: string
                                type: array
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: Labels that must have exactly these values.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                  type: object
                type: array
              goTemplate:
                description: Renders with Go templates in place of plain `{{key}}` tags.
                type: boolean
              goTemplateOptions:
                description: Options such as `missingkey=error`.
                items:
                  type: string
                type: array
              ignoreApplicationDifferences:
                description: Fields of theirs that may differ from the template.
                items:
                  properties:
                    jqPathExpressions:
                      description: Fields, as jq paths.
                      items:
                        type: string
                      type: array
                    jsonPointers:
                      description: Fields, as JSON pointers.
                      items:
                        type: string
                      type: array
                    name:
                      description: The Application's name. Empty means all.
                      type: string
                  type: object
                type: array
              preservedFields:
                description: Metadata of theirs that an update keeps.
                properties:
                  annotations:
                    description: Annotation keys.
                    items:
                      type: string
                    type: array
                  labels:
                    description: Label keys.
                    items:
                      type: string
                    type: array
                type: object
              strategy:
                description: The order in which they are synced and deleted.
                properties:
                  deletionOrder:
                    description: AllAtOnce or Reverse.
                    type: string
                  rollingSync:
                    description: The steps of a RollingSync.
                    properties:
                      steps:
                        description: The groups. Each starts once those before it are healthy.
                        items:
                          properties:
                            matchExpressions:
                              description: Conditions on the Applications' labels.
                              items:
                                properties:
                                  key:
                                    description: The label.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist.
                                    type: string
                                  values:
                                    description: The values for In and NotIn.
                                    items:
                                      type: string
                                    type: array
                                type: object
                              type: array
                            maxUpdate:
                              description: How many of them sync at once, as a count or a percentage.
                              x-kubernetes-int-or-string: true
                          type: object
                        type: array
                    type: object
                  type:
                    description: AllAtOnce or RollingSync.
                    type: string
                type: object
              syncPolicy:
                description: What the set may do to its Applications.
                properties:
                  applicationsSync:
                    description: sync, create-only, create-update or create-delete. The default is sync.
                    enum:
                    - sync
                    - create-only
                    - create-update
                    - create-delete
                    type: string
                  preserveResourcesOnDeletion:
                    description: Leaves an Application's objects in place when it is deleted.
                    type: boolean
                type: object
              template:
                description: An Application's `metadata` and `spec`, with placeholders.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              templatePatch:
                description: YAML that is rendered as a whole and merged over each Application.
                type: string
            required:
            - generators
            - template
            type: object
          status:
            description: What the controller last saw of a set.
            properties:
              applicationStatus:
                description: Where each stands in a rolling sync.
                items:
                  properties:
                    application:
                      description: Its name.
                      type: string
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The details.
                      type: string
                    status:
                      description: Waiting, Pending, Progressing or Healthy.
                      type: string
                    step:
                      description: The number of its step.
                      type: string
                    targetRevisions:
                      description: The revisions that it moves to.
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
                description: How generating and updating went.
                items:
                  properties:
                    lastTransitionTime:
                      description: When it last changed.
                      format: date-time
                      type: string
                    message:
                      description: The details.
                      type: string
                    reason:
                      description: Why, in one word.
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: Its type, such as ErrorOccurred.
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  type: object
                type: array
              effectivePolicy:
                description: What the set's policy and the controller's together allow.
                type: string
              health:
                description: The set's health.
                properties:
                  lastTransitionTime:
                    description: When the status last changed.
                    format: date-time
                    type: string
                  message:
                    description: Why.
                    type: string
                  status:
                    description: Healthy, Suspended, Progressing, Missing, Degraded or Unknown.
                    type: string
                type: object
              resources:
                description: Its Applications. A very long list is cut.
                items:
                  properties:
                    extraneous:
                      description: The source no longer has it.
                      type: boolean
                    group:
                      description: Its API group.
                      type: string
                    health:
                      description: Its health, if that is stored here.
                      properties:
                        lastTransitionTime:
                          description: When the status last changed.
                          format: date-time
                          type: string
                        message:
                          description: Why.
                          type: string
                        status:
                          description: Healthy, Suspended, Progressing, Missing, Degraded or Unknown.
                          type: string
                      type: object
                    hook:
                      description: It is a hook.
                      type: boolean
                    ignoreExtraneous:
                      description: "`IgnoreExtraneous` keeps it out of the application's sync status."
                      type: boolean
                    kind:
                      description: Its kind.
                      type: string
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Its namespace.
                      type: string
                    pruningDisabled:
                      description: "`Prune=false` keeps it from being pruned."
                      type: boolean
                    requiresDeletionConfirmation:
                      description: Its deletion waits for approval.
                      type: boolean
                    requiresPruning:
                      description: A sync that prunes will delete it.
                      type: boolean
                    status:
                      description: Whether it matches the source. A hook has no such status.
                      type: string
                    syncWave:
                      description: Its sync wave.
                      format: int64
                      type: integer
                    version:
                      description: Its API version.
                      type: string
                  type: object
                type: array
              resourcesCount:
                description: How many there are.
                format: int64
                type: integer
              withheld:
                description: What the set would do and does not. A very long list is cut.
                items:
                  properties:
                    action:
                      description: create, update or delete.
                      type: string
                    application:
                      description: The Application's name.
                      type: string
                    reason:
                      description: Why not.
                      type: string
                  required:
                  - application
                  - action
                  - reason
                  type: object
                type: array
            type: object
        required:
        - metadata
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
