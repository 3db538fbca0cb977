apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: pipelines.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Pipeline, plural: pipelines, singular: pipeline}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Step, type: string, jsonPath: .status.step}
        - {name: Message, type: string, jsonPath: .status.message}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [steps]
              properties:
                steps:
                  type: array
                  # Two steps with one name would be one Job.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, image]
                    properties:
                      name: {type: string, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"}
                      image: {type: string}
                      command: {type: array, items: {type: string}}
            status:
              type: object
              properties:
                phase: {type: string, enum: [Running, Succeeded, Failed]}
                step: {type: string}
                message: {type: string}
                succeededSteps: {type: array, items: {type: string}}
