# Each case creates its `nodes` (by default one, "a"), its `objects`, and then its pod.
# A node has 4 CPUs and 8Gi unless it says otherwise. `running` are pods that are there already.
plain: {}
no nodes: {nodes: {}}
selector: {pod: {nodeSelector: {disk: ssd}}}
selector met: {nodes: {a: {}, b: {labels: {disk: ssd}}}, pod: {nodeSelector: {disk: ssd}}}
affinity: {required: [{matchExpressions: [{key: zone, operator: Exists}]}]}
affinity by number:
  nodes: {a: {labels: {cores: "4"}}, b: {labels: {cores: many}}, c: {labels: {cores: "16"}}, d: {}}
  required: [{matchExpressions: [{key: cores, operator: Gt, values: ["8"]}]}]
affinity by either term:
  nodes: {a: {labels: {spot: "yes"}}, b: {}}
  required:
    - matchExpressions: [{key: zone, operator: In, values: [x]}]
    - matchExpressions: [{key: spot, operator: DoesNotExist}]
empty term: {required: [{}]}
by name:
  nodes: {a: {}, b: {}}
  required: [{matchFields: [{key: metadata.name, operator: In, values: [b]}]}]
by name, tainted:
  nodes: {a: {}, b: {taints: [{key: k, effect: NoSchedule}]}}
  required: [{matchFields: [{key: metadata.name, operator: In, values: [b]}]}]
by an unknown name:
  required: [{matchFields: [{key: metadata.name, operator: In, values: [z]}]}]
taint: {nodes: {a: {taints: [{key: team, value: ml, effect: NoSchedule}]}}}
taint of another value:
  nodes: {a: {taints: [{key: team, value: ml, effect: NoExecute}]}}
  pod: {tolerations: [{key: team, value: web}]}
taint tolerated:
  nodes: {a: {taints: [{key: team, value: ml, effect: NoSchedule}]}}
  pod: {tolerations: [{key: team, value: ml}]}
taint avoided: {nodes: {a: {taints: [{key: k, effect: PreferNoSchedule}]}, b: {}}}
cordoned: {nodes: {a: {unschedulable: true}}}
cordon tolerated:
  nodes: {a: {unschedulable: true}}
  pod: {tolerations: [{key: node.kubernetes.io/unschedulable, operator: Exists}]}
too large: {requests: {cpu: "5", memory: 9Gi}}
gpu: {limits: {nvidia.com/gpu: "1"}}
gpu met: {nodes: {a: {}, b: {allocatable: {nvidia.com/gpu: "1"}}}, limits: {nvidia.com/gpu: "1"}}
full: {running: [{requests: {cpu: "3"}}], requests: {cpu: 1001m}}
just fits: {running: [{requests: {cpu: "3"}}], requests: {cpu: "1"}}
too many pods: {nodes: {a: {allocatable: {pods: "1"}}}, running: [{}]}
init container: {pod: {initContainers: [{name: i, image: a, resources: {requests: {cpu: "5"}}}]}}
sidecar:
  requests: {cpu: "3"}
  pod: {initContainers: [{name: i, image: a, restartPolicy: Always, resources: {requests: {cpu: "2"}}}]}
pod-level request: {pod: {resources: {requests: {cpu: "5"}}}}
pod-level limit: {pod: {resources: {limits: {cpu: "5"}}}}
would not preempt:
  objects: [{kind: PriorityClass, metadata: {name: polite}, value: 5, preemptionPolicy: Never}]
  running: [{requests: {cpu: "3"}}]
  requests: {cpu: "2"}
  pod: {priorityClassName: polite}
several causes:
  nodes:
    a: {labels: {disk: ssd}}
    b: {}
    c: {}
    d: {unschedulable: true, taints: [{key: k, effect: NoSchedule}]}
    e: {taints: [{key: k, effect: NoSchedule}]}
  running: [{requests: {cpu: "3"}}]
  requests: {cpu: "2"}
  pod: {nodeSelector: {disk: ssd}}
missing claim:
  nodes: {a: {}, b: {}}
  pod: {volumes: [{name: v, persistentVolumeClaim: {claimName: absent}}]}
unbound claim:
  objects:
    - kind: PersistentVolumeClaim
      metadata: {name: data}
      spec: {storageClassName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  pod: {volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}

missing account: {pod: {serviceAccountName: absent}}
account:
  objects: [{kind: ServiceAccount, metadata: {name: puller}, imagePullSecrets: [{name: registry}]}]
  pod: {serviceAccountName: puller, initContainers: [{name: i, image: a}]}
  show: [serviceAccount, serviceAccountName, imagePullSecrets, volumes, initContainers, containers]
account without a token:
  objects: [{kind: ServiceAccount, metadata: {name: quiet}, automountServiceAccountToken: false}]
  pod: {serviceAccountName: quiet}
  show: [volumes, containers]
a token of its own:
  pod: {volumes: [{name: v}]}
  container: {volumeMounts: [{name: v, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}]}
  show: [serviceAccount, serviceAccountName, volumes, containers]
missing priority class: {pod: {priorityClassName: absent}}
missing account and priority class: {pod: {priorityClassName: absent, serviceAccountName: absent}}
system priority class:
  pod: {priorityClassName: system-node-critical}
  show: &priority [priority, priorityClassName, preemptionPolicy]
default priority class:
  objects: [{kind: PriorityClass, metadata: {name: usual}, value: 7, globalDefault: true}]
  show: *priority
priority given: {pod: {priority: 3}}
preemption policy given: {pod: {preemptionPolicy: Never}}
missing runtime class: {pod: {runtimeClassName: absent}}
runtime class:
  objects:
    - kind: RuntimeClass
      metadata: {name: kata}
      handler: kata
      overhead: {podFixed: {cpu: "2"}}
      scheduling: {nodeSelector: {kata: "yes"}, tolerations: [{key: kata, operator: Exists}]}
  nodes: {a: {labels: {kata: "yes"}}}
  requests: {cpu: "3"}
  pod: {runtimeClassName: kata}
  show: [overhead, nodeSelector, tolerations]

restart policy: {container: {restartPolicy: Sometimes}}
restart policy of an init container: {pod: {initContainers: [{name: i, image: a, restartPolicy: ""}]}}
rules without a policy:
  container: {restartPolicyRules: [&rule {action: Restart, exitCodes: {operator: In, values: [42]}}]}
bad rules:
  container:
    restartPolicy: Never
    restartPolicyRules: [{action: Stop}, {exitCodes: {operator: Is}}]
rules of a sidecar:
  pod: {initContainers: [{name: i, image: a, restartPolicy: Always, restartPolicyRules: [*rule]}]}
rules of an init container:
  pod: {initContainers: [{name: i, image: a, restartPolicy: Never, restartPolicyRules: [*rule]}]}
  show: [initContainers]
too many rules:
  container:
    restartPolicy: Never
    restartPolicyRules: [*rule, *rule, *rule, *rule, *rule, *rule, *rule, *rule, *rule, *rule, *rule,
      *rule, *rule, *rule, *rule, *rule, *rule, *rule, *rule, *rule, *rule]
