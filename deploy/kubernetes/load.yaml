# Each pod has an address, and so ports, of its own. When they have finished:
#   kubectl logs --selector job-name=dunlin-load --tail=-1 | dunlin-load --merge -
apiVersion: batch/v1
kind: Job
metadata:
  name: dunlin-load
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  # A tester that met errors is neither run again, nor a reason to stop the others.
  backoffLimitPerIndex: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: load
          image: dunlin-demo
          imagePullPolicy: IfNotPresent
          command: [dunlin-load]
          args: [--connections=5000, --rate=2000, --duration=30s, --json, --quiet, "http://dunlin-demo:8080/plaintext"]
          resources:
            requests: {cpu: "1", memory: 256Mi}
            limits: {cpu: "2", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
