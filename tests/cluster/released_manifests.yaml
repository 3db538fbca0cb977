# What the last release printed for Jobs and for BatchJobs, less the CRD.
apiVersion: v1
kind: Namespace
metadata:
  name: jobcore-system
  labels: {app.kubernetes.io/name: jobcore}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: jobcore
  namespace: jobcore-system
  labels: {app.kubernetes.io/name: jobcore}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jobcore:jobcore-system
  labels: {app.kubernetes.io/name: jobcore}
rules:
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, watch]
- apiGroups: [batch]
  resources: [jobs/status]
  verbs: [update]
- apiGroups: ['']
  resources: [pods]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: ['']
  resources: [events]
  verbs: [create, patch]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [delete]
- apiGroups: [batch]
  resources: [jobs/finalizers]
  verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: jobcore:jobcore-system
  labels: {app.kubernetes.io/name: jobcore}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: 'jobcore:jobcore-system'}
subjects:
- {kind: ServiceAccount, name: jobcore, namespace: jobcore-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: jobcore
  namespace: jobcore-system
  labels: {app.kubernetes.io/name: jobcore}
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: jobcore
  namespace: jobcore-system
  labels: {app.kubernetes.io/name: jobcore}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: jobcore}
subjects:
- {kind: ServiceAccount, name: jobcore, namespace: jobcore-system}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: jobcore.jobcore-system
  labels: {app.kubernetes.io/name: jobcore}
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 200
  distinguisherMethod: {type: ByUser}
  rules:
  - subjects:
    - kind: ServiceAccount
      serviceAccount: {name: jobcore, namespace: jobcore-system}
    resourceRules:
    - apiGroups: [coordination.k8s.io]
      resources: [leases]
      verbs: [get, create, patch]
      namespaces: [jobcore-system]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: jobcore
  namespace: jobcore-system
  labels: {app.kubernetes.io/name: jobcore}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: jobcore, app.kubernetes.io/instance: jobcore}
  template:
    metadata:
      labels: {app.kubernetes.io/name: jobcore, app.kubernetes.io/instance: jobcore}
    spec:
      serviceAccountName: jobcore
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app.kubernetes.io/name: jobcore, app.kubernetes.io/instance: jobcore}
      containers:
      - name: jobcore
        image: jobcore:0.1.0
        args: [run, --lease-namespace=jobcore-system, '--listen=:8080']
        ports:
        - {name: http, containerPort: 8080}
        livenessProbe:
          httpGet: {path: /healthz, port: http}
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet: {path: /readyz, port: http}
          timeoutSeconds: 5
        resources:
          requests: {cpu: 100m, memory: 128Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: jobcore-batchjobs
  namespace: jobcore-system
  labels: {app.kubernetes.io/name: jobcore}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jobcore-batchjobs:jobcore-system
  labels: {app.kubernetes.io/name: jobcore}
rules:
- apiGroups: [jobcore.dev]
  resources: [batchjobs]
  verbs: [get, list, watch, delete]
- apiGroups: [jobcore.dev]
  resources: [batchjobs/status]
  verbs: [update]
- apiGroups: ['']
  resources: [pods]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: ['']
  resources: [events]
  verbs: [create, patch]
- apiGroups: [jobcore.dev]
  resources: [batchjobs/finalizers]
  verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: jobcore-batchjobs:jobcore-system
  labels: {app.kubernetes.io/name: jobcore}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: 'jobcore-batchjobs:jobcore-system'}
subjects:
- {kind: ServiceAccount, name: jobcore-batchjobs, namespace: jobcore-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: jobcore-batchjobs
  namespace: jobcore-system
  labels: {app.kubernetes.io/name: jobcore}
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: jobcore-batchjobs
  namespace: jobcore-system
  labels: {app.kubernetes.io/name: jobcore}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: jobcore-batchjobs}
subjects:
- {kind: ServiceAccount, name: jobcore-batchjobs, namespace: jobcore-system}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: jobcore-batchjobs.jobcore-system
  labels: {app.kubernetes.io/name: jobcore}
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 200
  distinguisherMethod: {type: ByUser}
  rules:
  - subjects:
    - kind: ServiceAccount
      serviceAccount: {name: jobcore-batchjobs, namespace: jobcore-system}
    resourceRules:
    - apiGroups: [coordination.k8s.io]
      resources: [leases]
      verbs: [get, create, patch]
      namespaces: [jobcore-system]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: jobcore-batchjobs
  namespace: jobcore-system
  labels: {app.kubernetes.io/name: jobcore}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: jobcore, app.kubernetes.io/instance: jobcore-batchjobs}
  template:
    metadata:
      labels: {app.kubernetes.io/name: jobcore, app.kubernetes.io/instance: jobcore-batchjobs}
    spec:
      serviceAccountName: jobcore-batchjobs
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app.kubernetes.io/name: jobcore, app.kubernetes.io/instance: jobcore-batchjobs}
      containers:
      - name: jobcore
        image: jobcore:0.1.0
        args: [run, --lease-namespace=jobcore-system, '--listen=:8080', --resource=batchjobs.jobcore.dev]
        ports:
        - {name: http, containerPort: 8080}
        livenessProbe:
          httpGet: {path: /healthz, port: http}
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet: {path: /readyz, port: http}
          timeoutSeconds: 5
        resources:
          requests: {cpu: 100m, memory: 128Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
