apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: testsuites.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: TestSuite, plural: testsuites, singular: testsuite}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Passed, type: integer, jsonPath: .status.passed}
        - {name: Failed shards, type: string, jsonPath: .status.failedShards}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [image, shards]
              # jobcore cannot stop a spec from changing under a running suite. The CRD can.
              x-kubernetes-validations:
                - {rule: self == oldSelf, message: a suite cannot be changed}
              properties:
                image: {type: string}
                shards: {type: integer, minimum: 1}
                retries: {type: integer, minimum: 0}
            status:
              type: object
              properties:
                phase: {type: string}
                passed: {type: integer}
                failedShards: {type: string}
                # jobcore keeps the Job's status and its ledger here.
                job: {type: object, x-kubernetes-preserve-unknown-fields: true}
