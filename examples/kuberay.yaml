# For KubeRay 1.6 or later. It has not been run on Kubernetes. See docs/clusters.md.
# The image needs `pip install ".[cluster]"`, bash and wget. Only the head mounts a volume.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: clause-metaqa
spec:
  entrypoint: clause train metaqa --address auto --out /data/runs/metaqa --runners 8 --set episodes_per_iteration=2048
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token # KubeRay makes the token, and gives it to every pod.
    headGroupSpec:
      rayStartParams:
        num-cpus: "0" # The driver keeps the head's cores, for the encoder and the warm start.
      template:
        spec:
          containers:
            - name: head
              image: YOUR_IMAGE
              env:
                - { name: CLAUSE_CACHE, value: /data/cache }
                - { name: HF_HOME, value: /data/models }
              resources:
                limits: { cpu: 4, memory: 16Gi }
              volumeMounts:
                - { name: data, mountPath: /data }
          volumes:
            - name: data
              persistentVolumeClaim: { claimName: clause-data }
    workerGroupSpecs:
      - groupName: runners
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: runner
                image: YOUR_IMAGE
                resources:
                  limits: { cpu: 4, memory: 12Gi }
      - groupName: learner
        replicas: 1
        minReplicas: 1
        maxReplicas: 1
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: learner
                image: YOUR_IMAGE
                resources:
                  limits: { cpu: 2, memory: 12Gi, nvidia.com/gpu: 1 }
