# UNTRIED: this has not been run on Kubernetes. See docs/clusters.md.
# The image needs this package and the same Python as on every other node. Only the head mounts a volume.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: clause-metaqa
spec:
  entrypoint: clause train metaqa --address auto --out /data/runs/metaqa --runners 8 --set episodes_per_iteration=2048
  shutdownAfterJobFinishes: true
  rayClusterSpec:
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
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: learner
                image: YOUR_IMAGE
                resources:
                  limits: { cpu: 2, memory: 12Gi, nvidia.com/gpu: 1 }
