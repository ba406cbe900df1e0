---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: installedaddons.fitout.dev
spec:
  group: fitout.dev
  names:
    kind: InstalledAddon
    listKind: InstalledAddonList
    plural: installedaddons
    singular: installedaddon
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.revision
      name: Revision
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.health
      name: Health
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          InstalledAddon is fitout's record of one add-on. Deleting it deletes none of
          the add-on's objects.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: InstalledAddonSpec is what the add-on is meant to be. Only
              fitout writes it.
            properties:
              deleting:
                description: Deleting is set while the add-on is being removed.
                type: boolean
              format:
                description: |-
                  Format is the version of this record's layout. A fitout that does not know
                  it leaves the add-on alone.
                format: int32
                type: integer
              history:
                description: History lists the revisions that are still stored, oldest
                  first.
                items:
                  description: Revision is one rendered state of an add-on.
                  properties:
                    content:
                      description: Content holds the objects.
                      properties:
                        chunks:
                          description: Chunks is the number of Secrets.
                          minimum: 1
                          type: integer
                        name:
                          description: Name is the Secrets' common prefix. They are
                            NAME.0, NAME.1 and so on.
                          type: string
                        sha256:
                          description: SHA256 is the digest of the joined chunks.
                          type: string
                      required:
                      - chunks
                      - name
                      - sha256
                      type: object
                    number:
                      description: Number counts from 1.
                      format: int64
                      type: integer
                    objects:
                      description: Objects is how many objects it has.
                      type: integer
                    rollbackTo:
                      description: RollbackTo is the revision that this one restores,
                        if any.
                      format: int64
                      type: integer
                    source:
                      description: Source is where it was rendered from. A rollback
                        has none.
                      type: string
                    time:
                      description: Time is when the revision was recorded.
                      format: date-time
                      type: string
                  required:
                  - content
                  - number
                  - objects
                  - time
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              inventory:
                description: |-
                  Inventory names every object that the add-on may have in the cluster, with
                  the adoptions and deletions that the user allowed.
                properties:
                  chunks:
                    description: Chunks is the number of Secrets.
                    minimum: 1
                    type: integer
                  name:
                    description: Name is the Secrets' common prefix. They are NAME.0,
                      NAME.1 and so on.
                    type: string
                  sha256:
                    description: SHA256 is the digest of the joined chunks.
                    type: string
                required:
                - chunks
                - name
                - sha256
                type: object
              owner:
                description: |-
                  Owner is the stack or program that the add-on belongs to. It is empty for
                  a single source.
                type: string
              revision:
                description: Revision is the number of the target revision, or 0 before
                  the first.
                format: int64
                type: integer
              source:
                description: Source is where the add-on was last rendered from.
                type: string
            type: object
          status:
            description: InstalledAddonStatus is how the add-on was last seen.
            properties:
              conditions:
                description: Conditions are Applied and Ready.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              health:
                description: |-
                  Health is the worst health among the objects. It is empty if they were not
                  looked at.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
