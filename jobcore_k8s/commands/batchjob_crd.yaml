apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: batchjobs.jobcore.dev
  labels:
    app.kubernetes.io/name: jobcore
spec:
  group: jobcore.dev
  scope: Namespaced
  names:
    kind: BatchJob
    listKind: BatchJobList
    plural: batchjobs
    singular: batchjob
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        type: object
        description: A Job that jobcore runs, on any Kubernetes from 1.20.
        properties:
          spec:
            type: object
            description: The spec of a batch/v1 Job. jobcore fills in its defaults and validates it.
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            description: The status of a batch/v1 Job, and jobcore's ledger.
            x-kubernetes-preserve-unknown-fields: true
    additionalPrinterColumns:
    - name: Status
      type: string
      description: The latest condition that holds.
      jsonPath: .status.conditions[-1:].type
    - name: Completions
      type: integer
      jsonPath: .spec.completions
    - name: Active
      type: integer
      jsonPath: .status.active
    - name: Succeeded
      type: integer
      jsonPath: .status.succeeded
    - name: Failed
      type: integer
      jsonPath: .status.failed
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Reason
      type: string
      priority: 1
      jsonPath: .status.conditions[-1:].reason
    - name: Message
      type: string
      priority: 1
      jsonPath: .status.conditions[-1:].message
