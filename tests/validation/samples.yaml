# Manifests for test_server_answers.py, which also tries each with every one of its values spoilt.
# A sample gives only what it adds to a plain Job: under `container`, `pod`, `template` (its
# metadata), `job` (its spec) or `metadata`. One with `cron` is a CronJob with that spec.

metadata:
  metadata: {name: work, labels: {a.io/b: c}, annotations: {A.io/b: c d}}
  template: {labels: {a.io/b: c}, annotations: {a.io/b: c}}
pod-annotations:
  template:
    annotations:
      controller.kubernetes.io/pod-deletion-cost: "5"
      seccomp.security.alpha.kubernetes.io/pod: runtime/default
      container.seccomp.security.alpha.kubernetes.io/main: localhost/a
      container.apparmor.security.beta.kubernetes.io/main: unconfined
counts:
  job: {parallelism: 2, completions: 3, backoffLimit: 1, activeDeadlineSeconds: 5, suspend: true,
    ttlSecondsAfterFinished: 5, managedBy: a.io/b, podReplacementPolicy: Failed}
indexed:
  job:
    {completionMode: Indexed, completions: 5, parallelism: 2, backoffLimitPerIndex: 1,
     maxFailedIndexes: 2, successPolicy: {rules: [{succeededIndexes: "0,2-3", succeededCount: 2}]}}
failure-policy:
  job:
    podFailurePolicy:
      rules:
        - {action: FailJob, onExitCodes: {containerName: main, operator: In, values: [1, 2]}}
        - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
manual-selector:
  job:
    manualSelector: true
    selector: {matchLabels: {a: b}, matchExpressions: [{key: a, operator: In, values: [b]}]}
  template: {labels: {a: b}}
cron:
  cron: {schedule: "0 3 * * *", timeZone: Europe/Berlin, concurrencyPolicy: Forbid, suspend: true,
    startingDeadlineSeconds: 5, successfulJobsHistoryLimit: 1, failedJobsHistoryLimit: 1}
  metadata: {name: work, labels: {a: b}, annotations: {a: b}}
  job: {backoffLimit: 1}

container:
  container: {name: main, image: busybox, imagePullPolicy: Never, workingDir: /a, command: [a],
    terminationMessagePolicy: File, terminationMessagePath: /a}
pod:
  pod: {restartPolicy: OnFailure, activeDeadlineSeconds: 5, terminationGracePeriodSeconds: 5,
    serviceAccountName: a, nodeName: a, schedulerName: a, runtimeClassName: a, priority: 5,
    priorityClassName: a, preemptionPolicy: Never, nodeSelector: {a: b}, os: {name: linux},
    imagePullSecrets: [{name: a}], readinessGates: [{conditionType: a.io/b}],
    schedulingGates: [{name: a.io/b}], overhead: {cpu: "1"}}
init-containers:
  pod:
    initContainers:
      - {name: first, image: a, ports: [{containerPort: 80, hostPort: 80}]}
      - {name: side, image: a, restartPolicy: Always, startupProbe: {exec: {command: [a]}},
         lifecycle: {preStop: {sleep: {seconds: 1}}}}
ports:
  container:
    ports: [{name: web, containerPort: 80, hostPort: 80, hostIP: 10.0.0.1, protocol: UDP}]
host-network:
  pod: {hostNetwork: true, dnsPolicy: ClusterFirstWithHostNet}
  container: {ports: [{containerPort: 80, hostPort: 80}]}
dns:
  pod:
    {dnsPolicy: None, hostname: a, subdomain: b, hostAliases: [{ip: 10.0.0.1, hostnames: [a.b]}],
     dnsConfig: {nameservers: [10.0.0.1], searches: [a.b.], options: [{name: ndots, value: "2"}]}}
env:
  container:
    env:
      - {name: A, value: b}
      - {name: B, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}}
      - name: C
        valueFrom: {resourceFieldRef: {containerName: main, resource: limits.cpu, divisor: 1m}}
      - {name: D, valueFrom: {configMapKeyRef: {name: a, key: b, optional: true}}}
      - {name: E, valueFrom: {secretKeyRef: {name: a, key: b, optional: true}}}
    envFrom:
      - {prefix: A_, configMapRef: {name: a, optional: true}}
      - {secretRef: {name: a, optional: true}}
probes:
  container:
    livenessProbe:
      {httpGet: {path: /a, port: 80, scheme: HTTPS, httpHeaders: [{name: X-A, value: b}]},
       initialDelaySeconds: 1, timeoutSeconds: 1, periodSeconds: 1, successThreshold: 1,
       failureThreshold: 1, terminationGracePeriodSeconds: 1}
    readinessProbe: {tcpSocket: {port: web}, successThreshold: 2}
    startupProbe: {grpc: {port: 80, service: a}, successThreshold: 1}
lifecycle:
  container: {lifecycle: {postStart: {exec: {command: [a]}}, preStop: {sleep: {seconds: 5}}}}
resources:
  container:
    resources:
      requests: {cpu: 500m, memory: 1Gi, a.io/gpu: "1", hugepages-2Mi: 4Mi}
      limits: {cpu: "1", ephemeral-storage: 1Gi, a.io/gpu: "1", hugepages-2Mi: 4Mi}
    resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]
pod-resources:
  pod: {resources: {requests: {cpu: "1"}, limits: {cpu: "2", memory: 1Gi}}}
  container: {resources: {requests: {cpu: "1"}, limits: {memory: 1Gi}}}
claims:
  pod:
    resourceClaims: [{name: a, resourceClaimName: a}, {name: b, resourceClaimTemplateName: b}]
  container: {resources: {claims: [{name: a}, {name: b, request: c}]}}
pod-security:
  pod:
    securityContext:
      {runAsUser: 1, runAsGroup: 1, fsGroup: 1, supplementalGroups: [1], runAsNonRoot: true,
       fsGroupChangePolicy: Always, supplementalGroupsPolicy: Merge, seLinuxChangePolicy: Recursive,
       sysctls: [{name: net.core.somaxconn, value: "1"}], seLinuxOptions: {level: a},
       seccompProfile: {type: Localhost, localhostProfile: a},
       appArmorProfile: {type: Localhost, localhostProfile: a}}
container-security:
  pod: {hostUsers: false}
  container:
    securityContext:
      {runAsUser: 1, runAsGroup: 1, procMount: Unmasked, privileged: false,
       allowPrivilegeEscalation: false, capabilities: {add: [NET_ADMIN], drop: [ALL]},
       seccompProfile: {type: RuntimeDefault}, appArmorProfile: {type: Unconfined}}
windows:
  pod:
    os: {name: windows}
    hostNetwork: true
    securityContext:
      windowsOptions:
        {hostProcess: true, runAsUserName: 'NT AUTHORITY\SYSTEM', gmsaCredentialSpecName: a,
         gmsaCredentialSpec: a}
  container: {securityContext: {windowsOptions: {hostProcess: true}}}
tolerations:
  pod:
    tolerations:
      - {key: a, operator: Equal, value: b, effect: NoExecute, tolerationSeconds: 5}
      - {operator: Exists}
node-affinity:
  pod:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - matchExpressions:
                - {key: a, operator: In, values: [b]}
                - {key: a, operator: Gt, values: ["1"]}
              matchFields: [{key: metadata.name, operator: In, values: [a]}]
        preferredDuringSchedulingIgnoredDuringExecution:
          - {weight: 1, preference: {matchExpressions: [{key: a, operator: NotIn, values: [b]}]}}
pod-affinity:
  pod:
    affinity:
      podAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: a, namespaces: [a], labelSelector: {matchLabels: {a: b}},
             namespaceSelector: {matchExpressions: [{key: a, operator: Exists}]},
             matchLabelKeys: [b], mismatchLabelKeys: [c]}
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - {weight: 100, podAffinityTerm: {topologyKey: a}}
spread:
  pod:
    topologySpreadConstraints:
      - {maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule, minDomains: 2,
         nodeAffinityPolicy: Honor, nodeTaintsPolicy: Ignore, matchLabelKeys: [b],
         labelSelector: {matchLabels: {a: b}}}
mounts:
  pod:
    volumes:
      - {name: a, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
      - {name: b, persistentVolumeClaim: {claimName: b}}
  container:
    volumeMounts:
      - {name: a, mountPath: /a, subPath: a, readOnly: true, recursiveReadOnly: Enabled,
         mountPropagation: None}
      - {name: a, mountPath: /c, subPathExpr: $(A)}
    volumeDevices: [{name: b, devicePath: /dev/b}]
files:
  pod:
    volumes:
      - {name: a, hostPath: {path: /a, type: Directory}}
      - {name: b, configMap: {name: a, defaultMode: 420, items: [{key: a, path: a, mode: 256}]}}
      - {name: c, secret: {secretName: a, defaultMode: 420, items: [{key: a, path: a}]}}
      - name: d
        downwardAPI:
          defaultMode: 420
          items:
            - {path: a, mode: 256, fieldRef: {fieldPath: metadata.labels}}
            - path: b
              resourceFieldRef: {containerName: main, resource: limits.memory, divisor: 1Mi}
projected:
  pod:
    volumes:
      - name: a
        projected:
          defaultMode: 420
          sources:
            - configMap: {name: a, items: [{key: a, path: a}]}
            - secret: {name: a, items: [{key: a, path: b}]}
            - downwardAPI: {items: [{path: c, fieldRef: {fieldPath: metadata.name}}]}
            - serviceAccountToken: {path: d, expirationSeconds: 600, audience: a}
ephemeral:
  pod:
    volumes:
      - name: a
        ephemeral:
          volumeClaimTemplate:
            metadata: {labels: {a: b}, annotations: {a: b}}
            spec:
              {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}},
               storageClassName: a, volumeMode: Block, volumeAttributesClassName: a,
               selector: {matchLabels: {a: b}}, dataSource: {apiGroup: a.io, kind: A, name: a},
               dataSourceRef: {apiGroup: a.io, kind: A, name: a}}
network-storage:
  pod:
    volumes:
      - {name: a, nfs: {server: a, path: /a}}
      - {name: b, csi: {driver: a.io, nodePublishSecretRef: {name: a}}}
      - name: c
        iscsi: {targetPortal: a, iqn: "iqn.2001-04.com.example:a", lun: 1, chapAuthSession: true,
          secretRef: {name: a}, initiatorName: "iqn.2001-04.com.example:b"}
      - {name: d, fc: {targetWWNs: [a], lun: 1}}
cloud-storage:
  pod:
    volumes:
      - {name: a, gcePersistentDisk: {pdName: a, partition: 1}}
      - {name: b, awsElasticBlockStore: {volumeID: a, partition: 1}}
      - {name: c, azureFile: {secretName: a, shareName: a}}
      - {name: d, azureDisk: {diskName: a, diskURI: "https://a", cachingMode: None, kind: Shared}}
      - {name: e, cinder: {volumeID: a, secretRef: {name: a}}}
      - {name: f, vsphereVolume: {volumePath: a}}
retired-storage:
  pod:
    volumes:
      - {name: a, gitRepo: {repository: a, directory: a}}
      - {name: b, glusterfs: {endpoints: a, path: a}}
      - {name: c, flocker: {datasetName: a}}
      - {name: d, rbd: {monitors: [a], image: a}}
      - {name: e, cephfs: {monitors: [a]}}
      - {name: f, quobyte: {registry: "a:1", volume: a, tenant: a}}
      - {name: g, flexVolume: {driver: a, options: {a: b}}}
      - {name: h, photonPersistentDisk: {pdID: a}}
      - {name: i, portworxVolume: {volumeID: a}}
      - {name: j, storageos: {volumeName: a, volumeNamespace: a, secretRef: {name: a}}}
      - {name: k, scaleIO: {gateway: a, system: a, volumeName: a, secretRef: {name: a}}}

# A list holds samples that are tried only as they stand: mostly rules that join two fields.
schedules:
  - cron: {schedule: "*/5 0-6,22 1 JAN-mar mon"}
  - cron: {schedule: "0 25 * * *"}
  - cron: {schedule: "0 0 0 * *"}
  - cron: {schedule: "0 0 ? * 7"}
  - cron: {schedule: "0 0 ? * 6"}
  - cron: {schedule: "0 0 L * *"}
  - cron: {schedule: "0 0 * * * *"}
  - cron: {schedule: "5-1 * * * *"}
  - cron: {schedule: "*/0 * * * *"}
  - cron: {schedule: "*/90 * * * *"}
  - cron: {schedule: "5/10 * * * *"}
  - cron: {schedule: "1,,2  * * * * "}
  - cron: {schedule: "1-2-3 * * * *"}
  - cron: {schedule: "1/2/3 * * * *"}
  - cron: {schedule: "0 0 * * monday"}
  - cron: {schedule: "@daily"}
  - cron: {schedule: "@reboot"}
  - cron: {schedule: "@every 1h30m"}
  - cron: {schedule: "@every 1d"}
  - cron: {schedule: "CRON_TZ=UTC 0 0 * * *"}
  - cron: {schedule: "@daily", timeZone: Local}
  - cron: {schedule: "@daily", timeZone: Etc/GMT+1}
  - cron: {schedule: "@daily", timeZone: europe/berlin}
  - {cron: {schedule: "@daily"}, metadata: {name: nightly-export-of-the-customer-database-to-cold-stor}}
  - {cron: {schedule: "@daily"}, metadata: {name: nightly-export-of-the-customer-database-to-cold-store}}
  - {cron: {schedule: "@daily"}, job: {manualSelector: true}}
  - {cron: {schedule: "@daily"}, job: {selector: {matchLabels: {a: b}}}}
gated:
  - pod: {hostnameOverride: A b}
  - pod: {volumes: [{name: a, image: {reference: a}}]}
  - pod: {volumes: [{name: a, projected: {sources: [{clusterTrustBundle: {path: a}}]}}]}
  - pod: {volumes: [{name: a, projected: {sources: [{podCertificate: {keyType: a}}]}}]}
  - pod: {initContainers: [{name: a, image: a, restartPolicy: Never}]}
  - pod: {securityContext: {seLinuxChangePolicy: MountOption}}
  - container: {restartPolicy: Sometimes, restartPolicyRules: [{action: a}]}
  - container: {lifecycle: {stopSignal: a}}
  - container: {env: [{name: A, valueFrom: {fileKeyRef: {volumeName: a, path: a, key: a}}}]}
  - pod: {volumes: [{name: a, image: {reference: a, pullPolicy: b}}]}
    container: {volumeMounts: [{name: a, mountPath: /a}]}
pairs:
  - pod: {ephemeralContainers: [{name: a, image: a}]}
  - pod: {initContainers: [{name: main, image: a}]}
  - pod: {initContainers: [{name: a, image: a, resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]}]}
  - pod: {hostPID: true, shareProcessNamespace: true}
  - pod: {hostUsers: false, hostPID: true, hostIPC: true, hostNetwork: true}
  - pod: {hostNetwork: true, securityContext: {sysctls: [{name: net/core/somaxconn, value: "1"}]}}
  - pod: {hostIPC: true, securityContext: {sysctls: [{name: kernel.shmmax, value: "1"}]}}
  - pod: {serviceAccount: A b}
  - pod: {nodeName: a, schedulingGates: [{name: a}]}
  - pod: {dnsConfig: {nameservers: [1.1.1.1, 1.1.1.2, "::1", 010.0.0.1]}}
  - pod: {dnsConfig: {nameservers: ["fe80::1%eth0", "::ffff:1.2.3.4", 1.2.3], searches: [., _a.b_c.d, a_, A]}}
  - pod: {tolerations: [{key: a, operator: Gt, value: "1"}]}
  - pod: {tolerations: [{key: a, operator: Exists, value: b}]}
  - pod: {volumes: [{name: a, emptyDir: {}, secret: {secretName: a}}]}
  - pod: {volumes: [{name: a, configMap: {name: a, defaultMode: 777}}]}
  - pod: {volumes: [{name: a, configMap: {name: a, items: [{key: a, path: ..a}]}}]}
  - pod: {volumes: [{name: a, projected: {sources: [{secret: {name: a}, configMap: {name: a}}]}}]}
  - pod: {volumes: [{name: a, downwardAPI: {items: [{path: a, fieldRef: {fieldPath: spec.nodeName}}]}}]}
  - pod: {volumes: [{name: a, flexVolume: {driver: a, options: {k8s.io/a: b}}}]}
  - pod: {volumes: [{name: a, fc: {targetWWNs: [a], wwids: [a], lun: 1}}]}
  - pod: {volumes: [{name: a, azureDisk: {diskName: a, diskURI: "https://a", kind: Managed}}]}
  - pod:
      volumes:
        - name: a
          ephemeral:
            volumeClaimTemplate:
              metadata: {name: a}
              spec: {accessModes: [ReadWriteOncePod, ReadOnlyMany], resources: {requests: {storage: 1}}}
  - pod: {resources: {limits: {a.io/gpu: 1, ephemeral-storage: 1Gi}, claims: [{name: a}]}}
  - pod: {os: {name: windows}, resources: {limits: {cpu: 1}}}
  - pod:
      resources: {requests: {cpu: 2}}
      initContainers:
        - {name: a, image: a, restartPolicy: Always, resources: {requests: {cpu: 1}}}
        - {name: b, image: a, resources: {requests: {cpu: 1500m}}}
  - pod: {os: {name: linux}, securityContext: {windowsOptions: {}}}
  - pod: {os: {name: windows}, hostPID: true, hostUsers: true, securityContext: {runAsUser: 1, fsGroup: 1}}
    container: {securityContext: {privileged: false, capabilities: {}}}
  - pod:
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: a, labelSelector: {matchLabels: {a: b}}, matchLabelKeys: [a], mismatchLabelKeys: [a]}
            - topologyKey: a
              labelSelector: {matchLabels: {a: b}, matchExpressions: [{key: a, operator: Exists}]}
              matchLabelKeys: [a]
  - pod:
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: a, whenUnsatisfiable: ScheduleAnyway, minDomains: 1}
        - {maxSkew: 1, topologyKey: b, whenUnsatisfiable: DoNotSchedule, matchLabelKeys: [a],
           labelSelector: {matchLabels: {a: b}}}
        - {maxSkew: 1, topologyKey: c, whenUnsatisfiable: DoNotSchedule, matchLabelKeys: [a],
           labelSelector: {matchLabels: {a: b}, matchExpressions: [{key: a, operator: Exists}]}}
  - pod: {hostUsers: false, volumes: [{name: a, persistentVolumeClaim: {claimName: a}}]}
    container: {volumeDevices: [{name: a, devicePath: /a}], volumeMounts: [{name: a, mountPath: /a}]}
  - pod: {volumes: [{name: a}]}
    container:
      volumeMounts: [{name: a, mountPath: /a, subPath: a, subPathExpr: b, mountPropagation: Bidirectional}]
  - pod: {volumes: [{name: a}]}
    container:
      securityContext: {privileged: true}
      volumeMounts: [{name: a, mountPath: "a:b", mountPropagation: Bidirectional}]
  - pod: {resourceClaims: [{name: a, resourceClaimName: a}]}
    container: {resources: {claims: [{name: a, request: b}, {name: a, request: c}, {name: a}]}}
  - pod: {terminationGracePeriodSeconds: 5}
    container: {lifecycle: {preStop: {sleep: {seconds: 6}}, postStart: {tcpSocket: {port: 1}}}}
  - container: {livenessProbe: {exec: {command: [a]}, tcpSocket: {port: 1}}}
  - container: {readinessProbe: {tcpSocket: {port: "80"}, terminationGracePeriodSeconds: 1}}
  - container: {resources: {limits: {hugepages-2Mi: 3Mi}}}
  - container: {resources: {limits: {gpu: 1, storage: 1, requests.a.io/b: 1, kubernetes.io/a: 500m}}}
  - container: {resources: {requests: {cpu: 0.0001}, limits: {cpu: 0.00001}}}
  - container: {resizePolicy: [{resourceName: memory, restartPolicy: RestartContainer}]}
  - container: {securityContext: {allowPrivilegeEscalation: false, capabilities: {add: [CAP_SYS_ADMIN]}}}
  - container: {securityContext: {seccompProfile: {type: Unconfined, localhostProfile: a}}}
  - container: {env: [{name: a=b}, {name: 1 a}, {name: A, value: b, valueFrom: {fieldRef: {fieldPath: spec.host}}}]}
  - container: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: "metadata.labels['a b']"}}}]}
  - container: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: "metadata.annotations['A.io/b']"}}}]}
  - container: {env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.hugepages-2Mi, divisor: 2}}}]}
  - container: {env: [{name: A, valueFrom: {secretKeyRef: {name: a, key: ..a, optional: true}}}]}
  - container: {envFrom: [{configMapRef: {name: a-, optional: true}, secretRef: {name: a, optional: true}}]}
  - template: {annotations: {kubernetes.io/config.mirror: a}}
  - template: {annotations: {container.apparmor.security.beta.kubernetes.io/other: unconfined}}
  - template: {annotations: {container.apparmor.security.beta.kubernetes.io/main: unconfined}}
    container: {securityContext: {appArmorProfile: {type: RuntimeDefault}}}
  - template: {annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined}}
    pod: {securityContext: {seccompProfile: {type: RuntimeDefault}}}
  - template: {name: A b, namespace: A b, finalizers: [A b]}
  - template: {labels: {job-name: other}}
  - job: {selector: {matchLabels: {a: b}}}
    template: {labels: {a: b}}
  - job: {podFailurePolicy: {rules: []}, podReplacementPolicy: TerminatingOrFailed}
    pod: {restartPolicy: OnFailure}
  - job: {completionMode: Indexed, completions: 2, backoffLimitPerIndex: 1}
    pod: {restartPolicy: OnFailure}
  - job: {completionMode: Indexed, completions: 11}
    metadata: {name: a.b}
  - metadata: {name: null, generateName: work-}
