# An object of each built-in kind that can be stored, by "apiVersion plural", less its type and name.
# Between them they have most of the fields that the fake checks.
v1 configmaps: [{data: {a: "1"}, binaryData: {b: AP8=}, immutable: false}]
v1 secrets:
  - {data: {a: eA==}, stringData: {b: é}}
  - {type: kubernetes.io/tls, data: {tls.crt: eA==, tls.key: eA==}}
  - {type: kubernetes.io/basic-auth, stringData: {username: me}}
  - {type: kubernetes.io/ssh-auth, stringData: {ssh-privatekey: key}}
  - {type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: '{"auths": {}}'}}
  - type: kubernetes.io/service-account-token
    metadata: {annotations: {kubernetes.io/service-account.name: runner}}
v1 serviceaccounts:
  - {automountServiceAccountToken: false, secrets: [{name: a}], imagePullSecrets: [{name: b}]}
v1 namespaces: [{spec: {finalizers: [example.com/mine]}}]
v1 nodes:
  - spec:
      podCIDR: 10.244.1.0/24
      providerID: cloud://a
      unschedulable: true
      taints: [{key: a, value: b, effect: NoSchedule}]
    status:
      capacity: {cpu: "0.5", pods: 110}
      conditions: [{type: Ready, status: "True"}]
      addresses: [{type: InternalIP, address: 192.0.2.1}]
v1 events:
  - {involvedObject: {kind: Pod, namespace: samples, name: a}, reason: Seen, type: Normal, count: 2}
events.k8s.io/v1 events:
  - eventTime: "2020-01-02T03:04:05.678901Z"
    regarding: {kind: Pod, namespace: samples, name: a}
    reportingController: example.com/operator
    reportingInstance: operator-1
    action: Look
    reason: Seen
    note: It was there
    type: Normal
    series: {count: 2, lastObservedTime: "2020-01-02T03:04:06.000000+01:00"}
v1 services:
  - spec:
      selector: {app: a}
      externalIPs: [192.0.2.1]
      sessionAffinity: ClientIP
      sessionAffinityConfig: {clientIP: {timeoutSeconds: 60}}
      trafficDistribution: PreferClose
      ports:
        - {name: tcp, port: 53, targetPort: dns, appProtocol: dns}
        - {name: udp, port: 53, protocol: UDP, targetPort: 5353}
  - spec: {clusterIP: None, ports: [{port: 80}]}
  - spec: {type: ExternalName, externalName: example.com.}
  - spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}], externalTrafficPolicy: Local}
  - spec:
      type: LoadBalancer
      ports: [{port: 80}]
      externalTrafficPolicy: Local
      internalTrafficPolicy: Local
      healthCheckNodePort: 30081
      loadBalancerClass: example.com/lb
      loadBalancerSourceRanges: [192.0.2.0/24]
      allocateLoadBalancerNodePorts: false
    status: {loadBalancer: {ingress: [{ip: 192.0.2.1}, {hostname: example.com}]}}
  - spec:
      clusterIP: 10.96.0.10
      clusterIPs: [10.96.0.10]
      ipFamilies: [IPv4]
      ipFamilyPolicy: PreferDualStack
      ports: [{port: 80}]
v1 endpoints:
  - subsets:
      - addresses: [{ip: 192.0.2.1, hostname: a, nodeName: b}]
        notReadyAddresses: [{ip: 192.0.2.2}]
        ports: [{name: a, port: 80, appProtocol: http}, {name: b, port: 81, protocol: UDP}]
discovery.k8s.io/v1 endpointslices:
  - addressType: IPv4
    endpoints: [{addresses: [192.0.2.1], hostname: a, nodeName: b, conditions: {ready: true}}]
    ports: [{name: a, port: 80, appProtocol: http}, {port: 81, protocol: UDP}]
v1 persistentvolumeclaims:
  - spec:
      accessModes: [ReadWriteOnce]
      resources: {requests: {storage: 1024Mi}}
      storageClassName: fast
      volumeMode: Block
      selector: {matchLabels: {a: b}}
      dataSource: {kind: PersistentVolumeClaim, name: other}
    status: {phase: Bound, capacity: {storage: 1Gi}}
v1 persistentvolumes:
  - spec:
      accessModes: [ReadWriteOnce]
      capacity: {storage: 1Gi}
      storageClassName: fast
      persistentVolumeReclaimPolicy: Delete
      volumeMode: Block
      csi: {driver: example.com, volumeHandle: a}
  - spec:
      accessModes: [ReadWriteOnce]
      capacity: {storage: 1Gi}
      local: {path: /data}
      nodeAffinity:
        required: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: In, values: [b]}]}]}
  - spec: {accessModes: [ReadWriteMany], capacity: {storage: 1Gi}, nfs: {server: a, path: /b}}
  - spec: {accessModes: [ReadWriteMany], capacity: {storage: 1Gi}, hostPath: {path: /b}}
v1 resourcequotas:
  - spec: {hard: {count/widgets.example.com: 1, services.nodeports: 2000m}}
  - spec:
      hard: {pods: 10, requests.cpu: "0.5"}
      scopes: [Terminating, NotBestEffort]
      scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [a]}]}
v1 limitranges:
  - spec:
      limits:
        - type: Container
          min: {ephemeral-storage: 2}
          max: {ephemeral-storage: 80}
          default: {ephemeral-storage: 40}
          defaultRequest: {ephemeral-storage: 20}
          maxLimitRequestRatio: {ephemeral-storage: 4}
        - {type: PersistentVolumeClaim, max: {storage: 1Ti}}
v1 pods: [{spec: {containers: [{name: main, image: a}]}}]
v1 podtemplates:
  - template: &template
      metadata: {labels: {app: a}}
      spec: {containers: [{name: main, image: a}]}
v1 replicationcontrollers:
  - {spec: {template: *template, minReadySeconds: 1}, status: {replicas: 1}}
  - spec: {template: *template, replicas: 0, selector: {app: a}}
apps/v1 controllerrevisions: [{revision: 1, data: {a: b}}]
apps/v1 daemonsets: [{spec: &workload {selector: {matchLabels: {app: a}}, template: *template}}]
apps/v1 deployments: [{spec: *workload}]
apps/v1 replicasets: [{spec: *workload}]
apps/v1 statefulsets: [{spec: *workload}]
batch/v1 jobs:
  - &job {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: a}]}}}}
batch/v1 cronjobs: [{spec: {schedule: "@daily", suspend: true, jobTemplate: *job}}]
autoscaling/v1 horizontalpodautoscalers:
  - spec:
      scaleTargetRef: &target {apiVersion: apps/v1, kind: Deployment, name: a}
      minReplicas: 2
      maxReplicas: 3
      targetCPUUtilizationPercentage: 50
    status: {currentReplicas: 2}
autoscaling/v2 horizontalpodautoscalers:
  - spec:
      scaleTargetRef: *target
      minReplicas: 2
      maxReplicas: 3
      metrics:
        - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}
        - {type: Pods, pods: {metric: {name: a}, target: {type: AverageValue, averageValue: 1k}}}
        - {type: External, external: {metric: {name: a}, target: {type: Value, value: 1}}}
        - type: Object
          object: {describedObject: *target, metric: {name: a}, target: {type: Value, value: 1}}
        - type: ContainerResource
          containerResource: {name: cpu, container: a, target: {type: AverageValue, averageValue: 1}}
      behavior:
        scaleDown:
          stabilizationWindowSeconds: 60
          selectPolicy: Min
          policies: [{type: Pods, value: 1, periodSeconds: 60}]
    status: {desiredReplicas: 2}
policy/v1 poddisruptionbudgets:
  - spec:
      minAvailable: 50%
      selector: {matchExpressions: [{key: a, operator: In, values: [b]}]}
      unhealthyPodEvictionPolicy: AlwaysAllow
    status: {expectedPods: 1}
  - spec: {maxUnavailable: 1}
coordination.k8s.io/v1 leases:
  - spec:
      holderIdentity: me
      leaseDurationSeconds: 15
      leaseTransitions: 1
      renewTime: "2020-01-02T03:04:05.678901Z"
scheduling.k8s.io/v1 priorityclasses: [{value: 10, preemptionPolicy: Never, description: a}]
node.k8s.io/v1 runtimeclasses:
  - handler: runsc
    overhead: {podFixed: {cpu: 100m}}
    scheduling: {nodeSelector: {a: b}, tolerations: [{key: a, operator: Exists}]}
rbac.authorization.k8s.io/v1 roles: [{rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}]
rbac.authorization.k8s.io/v1 clusterroles:
  - rules: [{nonResourceURLs: [/metrics], verbs: [get]}]
  - aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}
rbac.authorization.k8s.io/v1 rolebindings:
  - roleRef: {kind: Role, name: a}
    subjects: [{kind: ServiceAccount, name: a}, {kind: User, name: b, apiGroup: ""}]
rbac.authorization.k8s.io/v1 clusterrolebindings:
  - roleRef: {kind: ClusterRole, name: a, apiGroup: rbac.authorization.k8s.io}
    subjects: [{kind: ServiceAccount, name: a, namespace: b}]
networking.k8s.io/v1 ingresses:
  - spec:
      ingressClassName: nginx
      defaultBackend: {resource: {apiGroup: example.com, kind: Bucket, name: a}}
      tls: [{hosts: ["*.example.com"], secretName: a}]
      rules:
        - host: a.example.com
          http:
            paths:
              - {path: /, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}
              - {pathType: ImplementationSpecific, backend: {service: {name: a, port: {name: b}}}}
    status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
networking.k8s.io/v1 ingressclasses:
  - spec:
      controller: example.com/ingress
      parameters: {apiGroup: example.com, kind: Settings, name: a, scope: Namespace, namespace: b}
networking.k8s.io/v1 networkpolicies:
  - spec:
      podSelector: {matchLabels: {a: b}}
      ingress:
        - ports: [{port: 80, endPort: 90}, {port: http, protocol: UDP}]
          from: [{ipBlock: {cidr: 192.0.2.0/24, except: [192.0.2.0/28]}}, {podSelector: {}}]
      egress: [{to: [{namespaceSelector: {matchLabels: {a: b}}}]}]
networking.k8s.io/v1 ipaddresses:
  - {metadata: {name: 192.0.2.1}, spec: {parentRef: {group: example.com, resource: a, name: b}}}
networking.k8s.io/v1 servicecidrs: [{spec: {cidrs: [198.51.100.0/24]}}]
storage.k8s.io/v1 storageclasses:
  - provisioner: example.com/disks
    parameters: {a: b}
    reclaimPolicy: Retain
    volumeBindingMode: WaitForFirstConsumer
    allowVolumeExpansion: true
    allowedTopologies: [{matchLabelExpressions: [{key: a, values: [b]}]}]
storage.k8s.io/v1 csidrivers:
  - spec: {attachRequired: false, fsGroupPolicy: File, tokenRequests: [{audience: a}]}
storage.k8s.io/v1 csinodes: [{spec: {drivers: [{name: example.com, nodeID: a}]}}]
storage.k8s.io/v1 csistoragecapacities: [{storageClassName: a, capacity: 1Gi, nodeTopology: {}}]
storage.k8s.io/v1 volumeattachments:
  - {spec: {attacher: a, nodeName: b, source: {persistentVolumeName: c}}, status: {attached: true}}
storage.k8s.io/v1 volumeattributesclasses: [{driverName: example.com, parameters: {a: b}}]
admissionregistration.k8s.io/v1 mutatingwebhookconfigurations:
  - webhooks:
      - &webhook
        name: check.example.com
        admissionReviewVersions: [v1]
        sideEffects: None
        timeoutSeconds: 5
        clientConfig: {service: {namespace: a, name: b, path: /c, port: 8443}}
        rules: &rules
          - {operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [none]}
admissionregistration.k8s.io/v1 validatingwebhookconfigurations:
  - webhooks: [{<<: *webhook, failurePolicy: Ignore, clientConfig: {url: "https://hook.invalid/a"}}]
admissionregistration.k8s.io/v1 validatingadmissionpolicies:
  - spec: {matchConstraints: {resourceRules: *rules}, validations: [{expression: "true"}]}
admissionregistration.k8s.io/v1 validatingadmissionpolicybindings:
  - spec: {policyName: a, validationActions: [Deny]}
apiregistration.k8s.io/v1 apiservices:
  - metadata: {name: v1.samples.example.com}
    spec: {group: samples.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 10}
apiextensions.k8s.io/v1 customresourcedefinitions:
  - metadata: {name: samples.example.com}
    spec:
      group: example.com
      scope: Cluster
      names: {plural: samples, kind: Sample}
      versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
certificates.k8s.io/v1 certificatesigningrequests:
  - spec:
      signerName: example.com/signer
      usages: [client auth]
      expirationSeconds: 3600
      request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHTE1EOENBUUF3RERFS01BZ0dBMVVFQXd3QllUQXFNQVVHQXl0bGNBTWhBQXpRUk13MFNwaGNqeGlKTkZ1RAptUkIwLzJiWmYyOUdzckNIK2YyYmFQcVNvQUF3QlFZREsyVndBMEVBbjhCK3NocUVZWnRTWmgwNjRzQXZtVW9GCnorTTNZWjV2RkxoWFlhLzVWZTZPWUdLVVN6T0cxaC9sTWdvNzI2WU54c2hmbGxEcGFnRGdqcTBYQ0dhTkNBPT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==
flowcontrol.apiserver.k8s.io/v1 flowschemas:
  - spec:
      priorityLevelConfiguration: {name: a}
      rules:
        - subjects: [{kind: User, user: {name: nobody}}]
          resourceRules: [{verbs: [get], apiGroups: [""], resources: [pods], clusterScope: true}]
flowcontrol.apiserver.k8s.io/v1 prioritylevelconfigurations:
  - spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {}}}}
resource.k8s.io/v1 deviceclasses: [{spec: {selectors: [{cel: {expression: "true"}}]}}]
resource.k8s.io/v1 resourceclaims:
  - &claim {spec: {devices: {requests: [{name: a, exactly: {deviceClassName: b}}]}}}
resource.k8s.io/v1 resourceclaimtemplates: [{spec: *claim}]
resource.k8s.io/v1 resourceslices:
  - spec: {driver: example.com, nodeName: a, pool: {name: a, resourceSliceCount: 1}}
