# An add-on with its state in format 1, as read from a cluster. It stands for
# what released versions have stored, so it must never be made again.
---
apiVersion: fitout.dev/v1alpha1
kind: InstalledAddon
metadata:
  creationTimestamp: "2026-12-25T14:25:27Z"
  generation: 5
  name: app
  namespace: fixture-state
  uid: d1b82112-c671-4b2e-a7e6-d0bfd749275a
spec:
  format: 1
  history:
  - content:
      chunks: 1
      name: app.revision-1.c4cnywgr
      sha256: 2b79e61c2ea381908af80a67f932d68df750e804d9cf5b1b93cf7d1cf92b843e
    number: 1
    objects: 4
    source: /srv/app
    time: "2026-12-25T14:25:27Z"
  - content:
      chunks: 1
      name: app.revision-2.3iphnrls
      sha256: bbca77d46a9a5846fc9c5bd6811d071d9da37f59607210218c4e56f644f71e95
    number: 2
    objects: 3
    source: /srv/app
    time: "2026-12-25T14:25:27Z"
  inventory:
    chunks: 1
    name: app.inventory.f7kiltib
    sha256: 61f37bb929eb921e453adf1e21328303aaaec686c1c52ab9ecbe3b23b45df874
  revision: 2
  source: /srv/app
status:
  conditions:
  - lastTransitionTime: "2026-12-25T14:25:27Z"
    message: ""
    observedGeneration: 5
    reason: Succeeded
    status: "True"
    type: Applied
  - lastTransitionTime: "2026-12-25T14:25:27Z"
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
  chunk: H4sIAAAAAAAE/5TRyYocRxDG8VcR3zkLcl/qZkt4wfgkaeQFHyIyI2eKnqlqqqqxRVPvbtpqhA5e8DXJJOMX/ys2et4x4pv3b1/b75L79uGrr9+9exNS+uWn9x9++PD9z1Bo06NsO0ZoMtxaShSzmJ5jKdVTb5XJdpdMgYLM+zrJhvHXK07T3DDi9TL36fFHOkNhphfZzlQFI/r0x35ZBQozvQhG1GXuULhMDSNayqW0UIakGw/elzKw1n2gFqllmziGDIUn2p4wolnvus9smxhbyYViWScqKZtqc9JQ2ERmjFessi2XtcqDrNu0zBhhU4JCn+S5bRhRemfNNQRdc+0tm5BMiCXhONQVj+tyOWMEnc8bFE7T3DDijZyfl48vMu9QmOlFtjPVv0X+LgyFT0b2wUQd+8DFmMH3YAfuKQ4lMEvlmMklKNyNJRprQnXaecvZxhKlm+zIp6qt4waFTWTGeMUq23JZqzzIuk3LjBE2ZSg8yiwr7X8dWYU+3clite7RVBdScrqHbluhnAKOQ11x7/hW6ir7f/lO8vE2yE77jX+S8+3FJ27llgxVGVxnM3hX7FC0iUPo2VTXmEKo+Mz1TJEbc3femaypO8qWTXc2E8Wub7/8c1Jf8IWPWq0pJW7G9egadw6NrBMcCqvQttxWNO2vnpbntr1qtBP+N3xfTjJ/TtuT1NyaG3yvdvBNeCCTw1Cb0WKK4Sa3Ce9pYxCXxLYsmTKVGlmzl+Arx2K43G7+izWFL621phBzyjHrTNWUmEKMoRQcx2/HnwEAAP//M2VkhvEDAAA=
  format: MQ==
immutable: true
kind: Secret
metadata:
  creationTimestamp: "2026-12-25T14:25:27Z"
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
          k:{"uid":"d1b82112-c671-4b2e-a7e6-d0bfd749275a"}: {}
      f:type: {}
    manager: fitout
    operation: Update
    time: "2026-12-25T14:25:27Z"
  name: app.inventory.f7kiltib.0
  namespace: fixture-state
  uid: eb87790d-1a92-4909-bb0f-f95207dd2dd2
type: fitout.dev/state
---
apiVersion: v1
data:
  chunk: H4sIAAAAAAAE/5yST2/UMBDFv8s7m1YUVSv5Bq0KCLjQf0C1h1lnsjFxbMueXVpF/u7ISSq1oKIVt8TxvN/LmzcikxNoXFxfnp18WL15f/P23dXV+elq9ePb9e2n24/foWC3PiSGvhvRW99A4yz41m6/UIRCJOmg0ZDQkXRsU0ZZK4TNTzaSoe9GULQ3nLINHhr711BoSAh6BEEjeIaCdGxThsY9ikL/N2dgoccxTwNDwwTfQk1vOZKpR629l11ilKL+xe2hsTk5dU9Yl2wSC9QzEHkfhMQGn6vd1krYyVHD++MuuCa/mg1B0o6r1OKr54f/s1VXcYithSOhZ38wiWLMx/uafj+ne87RhYeB/Z9/vcj/4s1L4go5sqmRZHZsJKT6PJCY7jNt2E1pUYzQk0opCsJDdCQ8XXyyS/fC/UeACV7Iek5zl9jvL1IYpjbW/U81/MptlV181+OKHJGnnT7/OodWylrBDrStpaEYdc1lmacYUdallLIuvwMAAP//2vOJ4iIDAAA=
  format: MQ==
immutable: true
kind: Secret
metadata:
  creationTimestamp: "2026-12-25T14:25:27Z"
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
          k:{"uid":"d1b82112-c671-4b2e-a7e6-d0bfd749275a"}: {}
      f:type: {}
    manager: fitout
    operation: Update
    time: "2026-12-25T14:25:27Z"
  name: app.revision-1.c4cnywgr.0
  namespace: fixture-state
  uid: cfa74969-742e-4969-9cd0-bc111575d3e0
type: fitout.dev/state
---
apiVersion: v1
data:
  chunk: H4sIAAAAAAAE/4yRT4/TMBDFv8s7WyBAqJJvsKtlEXCh/4Aqh6kzaUwS27KHtCjyd0dOqVQERXvLZDzv6f3ehES9QONhvbx7+bh49W7z5u1qdf96sfj2Zb39sH3/FQr24Hxk6N2EzroaGnfeNfbwiQIUAkkLjZqEnknLNibkSsHvv7ORBL2bQMFuOCbrHTTGF1CoSQh6AkFDjh4K0rKNCRonZIXub5+BhS5njgaGhvGugZqnFMiUX409yY/IyFn9z7dkrh/r8cprySayQP3LSHzH7slOFEJ6PpaY3TnGPYfe/xzY3ZA/8v6WuEIKbAqqxD0b8bF8DySm/Uh77lMZKQToWSVnBeEh9CRcNtfQ+hvvLwbGOyHrOJ5LYzc+RD/MtRfQc9+fuSmy1/xn0mmG9+f2DC3nSsEOdCjtUAi6cPl9TyEgVznnXOVfAQAA//9oEMUGiwIAAA==
  format: MQ==
immutable: true
kind: Secret
metadata:
  creationTimestamp: "2026-12-25T14:25:27Z"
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
          k:{"uid":"d1b82112-c671-4b2e-a7e6-d0bfd749275a"}: {}
      f:type: {}
    manager: fitout
    operation: Update
    time: "2026-12-25T14:25:27Z"
  name: app.revision-2.3iphnrls.0
  namespace: fixture-state
  uid: e0810c31-e4bf-4422-9101-c995c8d9adcb
type: fitout.dev/state
---
apiVersion: v1
data:
  a: two
  theirs: x
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-25T14:25:27Z"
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
    time: "2026-12-25T14:25:27Z"
  name: conf
  namespace: fixture
  uid: d7899d59-70db-4499-b00f-ad6ad827b658
---
apiVersion: v1
data:
  t: dHdv
kind: Secret
metadata:
  creationTimestamp: "2026-12-25T14:25:27Z"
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
    time: "2026-12-25T14:25:27Z"
  name: token
  namespace: fixture
  uid: f7ec8dd3-4fc2-4deb-a185-cd10e191bde9
type: Opaque
---
apiVersion: v1
data:
  k: b25l
kind: Secret
metadata:
  annotations:
    fitout.dev/holds-data: "true"
  creationTimestamp: "2026-12-25T14:25:27Z"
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
    time: "2026-12-25T14:25:27Z"
  name: key
  namespace: fixture
  uid: cbd71ace-3fb1-4392-9016-5f81c3dba55c
type: Opaque
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: "2"
  creationTimestamp: "2026-12-25T14:25:27Z"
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
    time: "2026-12-25T14:25:27Z"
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
    time: "2026-12-25T14:25:27Z"
  name: web
  namespace: fixture
  uid: b451606f-b911-4f52-bf76-95bbecb68a37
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
        fitout.dev/config-hash: 908042a40f9da1cfbae86ae62970ee53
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
