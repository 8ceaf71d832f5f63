# One trial of a workload in a Kubernetes pod, without privileges. To set it beside the cluster's runs:
#   kubectl apply -f kubernetes-job.yaml
#   kubectl wait --for=condition=complete --timeout=1h job/prebench-trial
#   kubectl logs --tail=1 job/prebench-trial | prebench baseline import -
#   prebench advise melt
apiVersion: batch/v1
kind: Job
metadata:
  name: prebench-trial
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 3600
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: trial
          # Yours: the application, its input, and prebench as `make install` leaves it.
          image: localhost/melt:1
          command: [prebench, run, --workload=melt, --bind=cores, --stall=10m, --action=cancel, --record=-, --]
          args: [lmp, -in, /opt/melt/in.melt]
          workingDir: /work
          env:
            - {name: HOME, value: /work}
            - {name: TMPDIR, value: /work}
          resources:
            # prebench goes by the limit. With equal requests, the pod is sure to get it.
            requests: {cpu: "2", memory: 2Gi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: work, mountPath: /work}
      volumes:
        - {name: work, emptyDir: {}}
