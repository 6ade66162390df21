apiVersion: apps/v1
kind: Deployment
metadata:
  name: dunlin-demo
spec:
  # There is no count of replicas here, or each `kubectl apply` would undo the autoscaler's.
  selector:
    matchLabels:
      app: dunlin-demo
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app: dunlin-demo
    spec:
      # The delay, the drain, and five seconds to spare.
      terminationGracePeriodSeconds: 40
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          # That means epoll. For io_uring, put seccomp.json on each node as /var/lib/kubelet/seccomp/dunlin.json, and
          # use "type: Localhost" with "localhostProfile: dunlin.json".
          type: RuntimeDefault
      containers:
        - name: demo
          image: dunlin-demo
          imagePullPolicy: IfNotPresent
          env:
            - {name: DUNLIN_ADMIN, value: ":9090"}
            # Requests keep coming until every node has learnt that the pod is going.
            - {name: DUNLIN_DRAIN_DELAY, value: 5s}
            - {name: DUNLIN_DRAIN_TIMEOUT, value: 30s}
          ports:
            - {name: http, containerPort: 8080}
            - {name: admin, containerPort: 9090}
          # On the admin port, which answers at the connection limit and through the drain.
          readinessProbe:
            httpGet: {path: /readyz, port: 9090}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: 9090}
            periodSeconds: 10
            timeoutSeconds: 3
          resources:
            # The limit sets the number of Ps.
            requests: {cpu: "1", memory: 256Mi}
            limits: {cpu: "2", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
---
apiVersion: v1
kind: Service
metadata:
  name: dunlin-demo
spec:
  selector:
    app: dunlin-demo
  ports:
    - {name: http, port: 8080, targetPort: http}
