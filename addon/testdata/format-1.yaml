# An add-on with its state in format 1, as read from a cluster. It stands for
# what released versions have stored, so it must never be made again.
---
apiVersion: fitout.dev/v1alpha1
kind: InstalledAddon
metadata:
  creationTimestamp: "2026-12-25T13:59:07Z"
  generation: 5
  name: app
  namespace: fixture-state
  uid: a089a98c-0024-4c80-a466-c41d61db72d8
spec:
  format: 1
  history:
  - content:
      chunks: 1
      name: app.revision-1.swcrhwhc
      sha256: 0d6819ca62b5bcceec41c71736f7588e4bfa7bd51f87f12906d20a4f45e8f0ae
    number: 1
    objects: 4
    time: "2026-12-25T13:59:07Z"
  - content:
      chunks: 1
      name: app.revision-2.f2mpldt7
      sha256: 47b209303edb7e9c3cd9b60b7a31bffd5de2f80206ec7b341829f5bf83279fad
    number: 2
    objects: 3
    time: "2026-12-25T13:59:07Z"
  inventory:
    chunks: 1
    name: app.inventory.6tphygzd
    sha256: 0f021e07819bc378440daf77a799b14ebe73ec0345eee4d45243e91cb07a8e9b
  revision: 2
status:
  conditions:
  - lastTransitionTime: "2026-12-25T13:59:07Z"
    message: ""
    observedGeneration: 5
    reason: Succeeded
    status: "True"
    type: Applied
  - lastTransitionTime: "2026-12-25T13:59:07Z"
    message: ""
    observedGeneration: 5
    reason: Succeeded
    status: "True"
    type: Ready
  health: ready
  observedGeneration: 5
---
apiVersion: v1
data:
  chunk: H4sIAAAAAAAE/5TRyYscNxTH8X/F/M4SaF/qmNjOQhwCATtDyOFJepopeqaqKVWTmKb/91CZYcghC75qQfq87xWDHndMeHv37qufbPz+Lv7w4btf3n37Pt6ZT59+NO+/gUCb73nsmNAKU9W6Keo2qdBL9FYVE5XJWeugIcDLvs08MP16xWleGiZ8vS59vv9AZwgs9MTjTJUxoc9/7JeNIbDQE2NCXZcOgcvcMKFUW3u1LH3SXjpPVpKLTkautlmTU7AaAg80HjChGWe7S8U01qaS9dkUFSnHpKtJUUFgMC+Yrth4rJet8kfexrwumGBSgkCf+bENTGBH2ufkdA1ahWqz07Y78rjdxBX323o5YwKdzwMCp3lpmPCWz4/r5ydedggs9MTjTPUfkb9zgcCzMSVfenNeptKtdDYUmU0PklPwqQcqno7DL8bMMQTlmvFkY42RYjSdo9eUXHPEEBjMC6YrNh7rZav8kbcxrwsmmJQhcM8Lb7T/tWQE+vxCjjoWtjnbFk1LVTXtPdeocbuJK146/sx14/3/fCf+fHxkp/3gn/h83Hjmumxz0iVIFUyTTtUsc8pG6lyjbjG3VDsEXriuUCitlG6d1UlRt5RM0d2aRBS6Ol7596Th2H/1KR8zqx6iL65zr4Fc8p4MbgIb01iPEc37m4f1sY03jXbCF8P39cTLa1rnfUjcorSxFOkakSyxZMneBt+b1sSEV2vwbCObljhRolxDUcWxd7WErEs+0v2HNQX8raV3RVvlbPLZdFImBKVjsBa322+3PwMAAP//ikD/YvEDAAA=
  format: MQ==
immutable: true
kind: Secret
metadata:
  creationTimestamp: "2026-12-25T13:59:07Z"
  labels:
    fitout.dev/generation: "5"
    fitout.dev/record: app
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:chunk: {}
        f:format: {}
      f:immutable: {}
      f:metadata:
        f:labels:
          .: {}
          f:fitout.dev/generation: {}
          f:fitout.dev/record: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"a089a98c-0024-4c80-a466-c41d61db72d8"}: {}
      f:type: {}
    manager: fitout
    operation: Update
    time: "2026-12-25T13:59:07Z"
  name: app.inventory.6tphygzd.0
  namespace: fixture-state
  uid: 6ec349d2-a7f8-4ce0-a09a-14098ee99b9a
type: fitout.dev/state
---
apiVersion: v1
data:
  chunk: H4sIAAAAAAAE/5ySX2vbMBTFv8t51lqWMQJ63NrsD+0YG6wLJQ838nWsWZaEdJO1GH33IceFdqMj9M2Wdc/v+NwzIpMTaFysL999fbP8vF5eXX/6eflxtVwvbm6+LFYfoGB3PiSGvh3RW99A433wrd1dU4RCJOmg0ZDQmXRsU0bZKITtLzaSoW9HULQ/OGUbPDQOr6HQkBD0CIJG8AwF6dimDI07FIX+X87AQg9jngaGhgm+hZreciRTj1p7J/vEKEX9j9tDY7t46x6xvrNJLFBPQOR9EBIbfK52WythL2cNH8674Jr86mgIkvZcpWZfPd+/zFZdxSm2Zo6Env3JJIoxnx9q+v0x3QuOLtwP7P/+61n+N2+fE1fIkU2NJLNjIyHV54HEdFe0ZTelRTFCTyqlKAgP0ZHwdPHRLt0z9x8AJngh6zkdu8T+sEphmNpY9z/V8Bu3VXb2XY8rckSedvr06zG0UjYKdqBdLQ3FqGsu8zzFiLIppZRN+RMAAP//sLhR8yIDAAA=
  format: MQ==
immutable: true
kind: Secret
metadata:
  creationTimestamp: "2026-12-25T13:59:07Z"
  labels:
    fitout.dev/generation: "2"
    fitout.dev/record: app
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:chunk: {}
        f:format: {}
      f:immutable: {}
      f:metadata:
        f:labels:
          .: {}
          f:fitout.dev/generation: {}
          f:fitout.dev/record: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"a089a98c-0024-4c80-a466-c41d61db72d8"}: {}
      f:type: {}
    manager: fitout
    operation: Update
    time: "2026-12-25T13:59:07Z"
  name: app.revision-1.swcrhwhc.0
  namespace: fixture-state
  uid: e83a0a6a-990f-41ab-ba39-ba5c0b749b99
type: fitout.dev/state
---
apiVersion: v1
data:
  chunk: H4sIAAAAAAAE/4yRQa/TMBCE/8ucLRCPQyUf4b1SUIsQSJSqymHrbBqTxLbsJS2K/N+RUyoVQdG7ZbPeGc03ExL1Ao3H3dObT68XH3aL9eb9t6fVcrF72G4/PizfQcEenY8MvZ/QWVdD4613jT1uKEAhkLTQqEnohbRsY0KuFPzhOxtJ0PsJFOxXjsl6B43xFRRqEoKeQNCQk4eCtGxjgsYZWaH722dgoeuZo4GhYbxroOYpBTLlV2PP8iMyclb/8y2Z61U93nh9YRNZoP5lJL5j92wnCiG9HEvM7hLjkUPvfw7s7sif+HBPXCEFNgVV4p6N+Fi+BxLTrunAfSojhQA9q+SsIDyEnoTL5hZaf+f91cB4J2Qdx0tp7MZl9MNcewE99/2ZmyJ7y38mnWZ4f24v0HKuFOxAx9IOhaALl9/3FAJylXPOVf4VAAD//xTEekWLAgAA
  format: MQ==
immutable: true
kind: Secret
metadata:
  creationTimestamp: "2026-12-25T13:59:07Z"
  labels:
    fitout.dev/generation: "4"
    fitout.dev/record: app
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:chunk: {}
        f:format: {}
      f:immutable: {}
      f:metadata:
        f:labels:
          .: {}
          f:fitout.dev/generation: {}
          f:fitout.dev/record: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"a089a98c-0024-4c80-a466-c41d61db72d8"}: {}
      f:type: {}
    manager: fitout
    operation: Update
    time: "2026-12-25T13:59:07Z"
  name: app.revision-2.f2mpldt7.0
  namespace: fixture-state
  uid: 2461c04a-b888-4cc2-b7e5-de65eaf64dd3
type: fitout.dev/state
---
apiVersion: v1
data:
  chunk: H4sIAAAAAAAE/wTAT2vzIBwH8PfyPRtQa9R4DQ88S1u2Q9lgYwf//GxlrS0xgUHJe9/nieavCxwOH1P/etxP0+c07v+dDm96lC//j/o0giGVM7UFDiSSzjsuUp8C1zHHKEU/kCKS2XgtwUB1mQs1uK8nfkpNcBjvNZfz0T/AUP2N2sNHgkMuv8s6ExiqvxEcGi3rAwxrSXAwwZs+DbzTxvJOea66QWTd2WBF8lrv7BDAcPHtAgdSQRitI2XiZEOSWXElE5cyCiOFAUMjqnBPzNTu6xzpneZW7hUOUlkw5ELX1OAQhsGT7kPiNsXgtbS8p2wNtu17+wsAAP//e4Op4TMBAAA=
  format: MQ==
immutable: true
kind: Secret
metadata:
  creationTimestamp: "2026-12-25T13:59:06Z"
  labels:
    fitout.dev/generation: "3"
    fitout.dev/record: setup
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:chunk: {}
        f:format: {}
      f:immutable: {}
      f:metadata:
        f:labels:
          .: {}
          f:fitout.dev/generation: {}
          f:fitout.dev/record: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"e496341f-72da-4019-a318-e8b9f796158d"}: {}
      f:type: {}
    manager: fitout
    operation: Update
    time: "2026-12-25T13:59:06Z"
  name: setup.inventory.kc4s7eem.0
  namespace: fixture-state
  uid: 4ab8e2eb-063e-44c7-beab-94fbd8fc0d59
type: fitout.dev/state
---
apiVersion: v1
data:
  chunk: H4sIAAAAAAAE/wTAscrCMBAH8Hf5z1m+D+xwaxA0bdGhKCgOZ3uVqE1DcxUh5N39ZSR+KwjN2W0Obe3cxdl62zXHyv7vd23VWRjM96f0mkDXDI7+JEvycwDh8weDgZVBuRi8fBhAsHMY/aPlCINJlAdWBmUEngSEJLpGGASeJEXuBYTRf3VdBKXcyi8AAP///FoJwJQAAAA=
  format: MQ==
immutable: true
kind: Secret
metadata:
  creationTimestamp: "2026-12-25T13:59:06Z"
  labels:
    fitout.dev/generation: "2"
    fitout.dev/record: setup
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:chunk: {}
        f:format: {}
      f:immutable: {}
      f:metadata:
        f:labels:
          .: {}
          f:fitout.dev/generation: {}
          f:fitout.dev/record: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"e496341f-72da-4019-a318-e8b9f796158d"}: {}
      f:type: {}
    manager: fitout
    operation: Update
    time: "2026-12-25T13:59:06Z"
  name: setup.revision-1.ffnnk2gi.0
  namespace: fixture-state
  uid: 7f62f988-52ed-47ac-94f6-560cf60bb333
type: fitout.dev/state
---
apiVersion: v1
data:
  a: two
  theirs: x
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-25T13:59:07Z"
  labels:
    fitout.dev/addon: app
    fitout.dev/state-namespace: fixture-state
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:theirs: {}
    manager: fitout-handover
    operation: Apply
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:a: {}
      f:metadata:
        f:labels:
          f:fitout.dev/addon: {}
          f:fitout.dev/state-namespace: {}
    manager: fitout
    operation: Apply
    time: "2026-12-25T13:59:07Z"
  name: conf
  namespace: fixture
  uid: bc3cfc3e-5815-45a3-a474-7ec3d3298631
---
apiVersion: v1
data:
  t: dHdv
kind: Secret
metadata:
  creationTimestamp: "2026-12-25T13:59:07Z"
  labels:
    fitout.dev/addon: app
    fitout.dev/state-namespace: fixture-state
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:t: {}
      f:metadata:
        f:labels:
          f:fitout.dev/addon: {}
          f:fitout.dev/state-namespace: {}
    manager: fitout
    operation: Apply
    time: "2026-12-25T13:59:07Z"
  name: token
  namespace: fixture
  uid: 45568ed7-37bb-4daa-b7b9-e5365fd11aea
type: Opaque
---
apiVersion: v1
data:
  k: b25l
kind: Secret
metadata:
  annotations:
    fitout.dev/holds-data: "true"
  creationTimestamp: "2026-12-25T13:59:07Z"
  labels:
    fitout.dev/addon: app
    fitout.dev/state-namespace: fixture-state
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:k: {}
      f:metadata:
        f:annotations:
          f:fitout.dev/holds-data: {}
        f:labels:
          f:fitout.dev/addon: {}
          f:fitout.dev/state-namespace: {}
    manager: fitout
    operation: Apply
    time: "2026-12-25T13:59:07Z"
  name: key
  namespace: fixture
  uid: 493981b6-062d-40c9-9892-19c71d79d8cf
type: Opaque
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: "2"
  creationTimestamp: "2026-12-25T13:59:07Z"
  generation: 2
  labels:
    fitout.dev/addon: app
    fitout.dev/state-namespace: fixture-state
  managedFields:
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:fitout.dev/addon: {}
          f:fitout.dev/state-namespace: {}
      f:spec:
        f:selector: {}
        f:template:
          f:metadata:
            f:annotations:
              f:fitout.dev/config-hash: {}
            f:labels:
              f:app: {}
          f:spec:
            f:containers:
              k:{"name":"app"}:
                .: {}
                f:envFrom: {}
                f:image: {}
                f:name: {}
    manager: fitout
    operation: Apply
    time: "2026-12-25T13:59:07Z"
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:deployment.kubernetes.io/revision: {}
      f:status:
        f:availableReplicas: {}
        f:conditions:
          .: {}
          k:{"type":"Available"}:
            .: {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Progressing"}:
            .: {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
        f:readyReplicas: {}
        f:replicas: {}
        f:updatedReplicas: {}
    manager: kube-controller-manager
    operation: Update
    subresource: status
    time: "2026-12-25T13:59:07Z"
  name: web
  namespace: fixture
  uid: 885bfd45-8bf3-436b-92f6-e8658f6ab5ab
spec:
  progressDeadlineSeconds: 600
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: web
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      annotations:
        fitout.dev/config-hash: d53181b2e750aec7cc6bb05ce5ba0d5f
      labels:
        app: web
    spec:
      containers:
      - envFrom:
        - configMapRef:
            name: conf
        - secretRef:
            name: token
        image: app:1
        imagePullPolicy: IfNotPresent
        name: app
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
