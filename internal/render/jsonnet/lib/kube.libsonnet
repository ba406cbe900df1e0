// Constructors for Kubernetes objects.
//
// Lists that are awkward to override come from hidden maps of the same name plus
// an underscore: set `env_`, and `env` follows. Everything is late-bound, so an
// overridden name or label reaches whatever derives from it.

local rbacGroup = 'rbac.authorization.k8s.io';
local rbacVersion = rbacGroup + '/v1';

local required(owner, field) = error '%s has no %s; set it' % [owner, field];
local describe(object) = '%s %s' % [object.kind, object.metadata.name];
local hyphenate(s) = std.strReplace(s, '_', '-');
local nonNullKeys(map) = [key for key in std.objectFields(map) if map[key] != null];

// The name is the base, so that an entry can both replace it and read super.name.
local named(map, key) =
  assert std.isObject(map[key]) : 'the entry %s is of type %s; make it an object, or hide it with ::' % [key, std.type(map[key])];
  { name: hyphenate(key) } + map[key];

local defaultContainerAnnotation(podSpec) =
  if std.objectHas(podSpec.containers_, podSpec.default_container)
  then { 'kubectl.kubernetes.io/default-container': named(podSpec.containers_, podSpec.default_container).name }
  else {};

local keyRef(object, key) =
  assert std.objectHas(object.data, key) : '%s has no key %s; add it to data, or refer to another' % [describe(object), key];
  { name: object.metadata.name, key: key };

local siFactors = {
  K: 1e3,
  M: 1e6,
  G: 1e9,
  T: 1e12,
  P: 1e15,
  E: 1e18,
  Ki: std.pow(2, 10),
  Mi: std.pow(2, 20),
  Gi: std.pow(2, 30),
  Ti: std.pow(2, 40),
  Pi: std.pow(2, 50),
  Ei: std.pow(2, 60),
  m: 1e-3,
};

{
  // Helpers

  objectValues(o):: std.objectValues(o),
  objectItems(o):: [[key, o[key]] for key in std.objectFields(o)],
  hyphenate(s):: hyphenate(s),
  mapToNamedList(o):: [named(o, key) for key in std.objectFields(o)],
  toLower(s):: std.asciiLower(s),
  toUpper(s):: std.asciiUpper(s),

  // Unlike std.parseOctal, this lets the digits 8 and 9 through.
  parseOctal(s):: std.foldl(function(n, digit) n * 8 + std.parseInt(digit), std.stringChars(s), 0),

  siToNum(s)::
    local suffix = std.lstripChars(s, '-0123456789');
    assert suffix != s && suffix in siFactors : 'siToNum needs an integer followed by one of ' + std.join(' ', std.objectFields(siFactors));
    std.parseInt(std.substr(s, 0, std.length(s) - std.length(suffix))) * siFactors[suffix],

  _Object(apiVersion, kind, name):: {
    local object = self,
    apiVersion: apiVersion,
    kind: kind,
    metadata: {
      name: name,
      // RBAC names may have colons, and label values may not.
      labels: { name: std.strReplace(object.metadata.name, ':', '-') },
    },
  },

  // Containers and pods

  Container(name):: {
    name: name,
    image: required('container ' + self.name, 'image'),
    imagePullPolicy: if std.endsWith(self.image, ':latest') then 'Always' else 'IfNotPresent',

    envList(map):: [
      if std.isObject(map[key])
      then { name: key, valueFrom: map[key] }
      else { name: key, value: std.toString(map[key]) }
      for key in std.objectFields(map)
    ],
    env_:: {},
    env: self.envList(self.env_),
    args_:: {},
    args: ['--' + key + '=' + self.args_[key] for key in std.objectFields(self.args_)],
    ports_:: {},
    ports: $.mapToNamedList(self.ports_),
    volumeMounts_:: {},
    volumeMounts: $.mapToNamedList(self.volumeMounts_),

    stdin: false,
    tty: false,
    assert self.stdin || !self.tty : 'container %s has a tty but no stdin; set stdin: true' % self.name,
  },

  PodSpec:: {
    local keys = nonNullKeys(self.containers_),

    default_container:: if keys == [] then error 'the pod has no containers_; add one' else keys[0],
    containers_:: {},
    containers:
      [named(self.containers_, key) for key in keys if key == self.default_container] +
      [named(self.containers_, key) for key in keys if key != self.default_container],
    initContainers_:: {},
    initContainers: [named(self.initContainers_, key) for key in nonNullKeys(self.initContainers_)],
    volumes_:: {},
    volumes: $.mapToNamedList(self.volumes_),
    // False where volumes also come from elsewhere, as from claim templates.
    volumesIsAuthoritative_:: true,
    terminationGracePeriodSeconds: 30,

    assert std.length(self.containers) > 0 : 'the pod has no containers; add one to containers_',
    assert
      local declared = std.set([volume.name for volume in self.volumes]);
      local mounted = std.set([
        mount.name
        for container in self.containers + self.initContainers
        if 'volumeMounts' in container
        for mount in container.volumeMounts
      ]);
      local undeclared = std.setDiff(mounted, declared);
      local unused = std.setDiff(declared, mounted);
      assert !self.volumesIsAuthoritative_ || undeclared == [] : 'the volume %s is mounted but not declared; add it to volumes_' % undeclared[0];
      assert unused == [] : 'the volume %s is declared but not mounted; mount it, or remove it' % unused[0];
      true,
  },

  local podTemplate = {
    local template = self,
    metadata: { annotations: defaultContainerAnnotation(template.spec) },
    spec: $.PodSpec,
  },
  local labelsOf(object) = { metadata+: { labels: object.metadata.labels } },

  JobSpec:: {
    completions: 1,
    parallelism: 1,
    template: podTemplate { spec+: { restartPolicy: 'OnFailure' } },
  },

  // Volumes and references

  EmptyDirVolume():: { emptyDir: {} },
  HostPathVolume(path, type=''):: { hostPath: { path: path, type: type } },
  GitRepoVolume(repository, revision):: { gitRepo: { repository: repository, revision: revision } },
  SecretVolume(secret):: { secret: { secretName: secret.metadata.name } },
  ConfigMapVolume(configmap):: { configMap: { name: configmap.metadata.name } },
  PersistentVolumeClaimVolume(pvc):: { persistentVolumeClaim: { claimName: pvc.metadata.name } },

  ConfigMapRef(configmap, key):: { configMapKeyRef: keyRef(configmap, key) },
  SecretKeyRef(secret, key):: { secretKeyRef: keyRef(secret, key) },
  FieldRef(key):: { fieldRef: { apiVersion: 'v1', fieldPath: key } },
  ResourceFieldRef(key, divisor='1'):: { resourceFieldRef: { resource: key, divisor: std.toString(divisor) } },
  CrossVersionObjectReference(target):: { apiVersion: target.apiVersion, kind: target.kind, name: target.metadata.name },

  // Configuration and storage

  List():: {
    apiVersion: 'v1',
    kind: 'List',
    items_:: {},
    items: std.objectValues(self.items_),
  },

  Namespace(name):: $._Object('v1', 'Namespace', name),

  ConfigMap(name):: $._Object('v1', 'ConfigMap', name) {
    local others = [key for key in std.objectFields(self.data) if !std.isString(self.data[key])],
    data: {},
    assert others == [] : '%s: the value of %s is not a string; use std.toString' % [describe(self), others[0]],
  },

  Secret(name):: $._Object('v1', 'Secret', name) {
    local plain = self.data_,
    // std.base64 refuses a string with characters beyond Latin-1.
    local bytes(value) = if std.isString(value) then std.encodeUTF8(value) else value,
    type: 'Opaque',
    data_:: {},
    data: { [key]: std.base64(bytes(plain[key])) for key in std.objectFields(plain) },
  },

  PersistentVolume(name):: $._Object('v1', 'PersistentVolume', name) { spec: {} },

  PersistentVolumeClaim(name):: $._Object('v1', 'PersistentVolumeClaim', name) {
    local claim = self,
    local hasClass = claim.storageClass != null,
    storage:: required(describe(claim), 'storage'),
    storageClass:: null,
    metadata+: {
      [if hasClass then 'annotations']: { 'volume.beta.kubernetes.io/storage-class': claim.storageClass },
    },
    spec: {
      accessModes: ['ReadWriteOnce'],
      resources: { requests: { storage: claim.storage } },
      [if hasClass then 'storageClassName']: claim.storageClass,
    },
  },

  StorageClass(name):: $._Object('storage.k8s.io/v1', 'StorageClass', name) {
    provisioner: required(describe(self), 'provisioner'),
  },

  // Workloads

  Pod(name):: $._Object('v1', 'Pod', name) {
    local pod = self,
    metadata+: { annotations: defaultContainerAnnotation(pod.spec) },
    spec: $.PodSpec,
  },

  local controller(kind, name) = $._Object('apps/v1', kind, name) {
    local object = self,
    spec: {
      selector: { matchLabels: object.spec.template.metadata.labels },
      template: podTemplate + labelsOf(object),
    },
  },
  local replicated(kind, name) = controller(kind, name) {
    local object = self,
    spec+: {
      replicas: 1,
      assert self.replicas >= 1 : describe(object) + ' has no replicas; set spec.replicas to 1 or more',
    },
  },

  Deployment(name):: replicated('Deployment', name) {
    spec+: {
      local hasClaim = std.any([std.objectHas(volume, 'persistentVolumeClaim') for volume in self.template.spec.volumes]),
      minReadySeconds: 30,
      strategy: {
        type: 'RollingUpdate',
        // A new pod could wait for ever for a volume that the old one holds.
        rollingUpdate:
          if hasClaim
          then { maxSurge: 0, maxUnavailable: 1 }
          else { maxSurge: '25%', maxUnavailable: '25%' },
      },
    },
  },

  DaemonSet(name):: controller('DaemonSet', name) {
    spec+: {
      minReadySeconds: 30,
      updateStrategy: { type: 'RollingUpdate', rollingUpdate: { maxUnavailable: 1 } },
    },
  },

  StatefulSet(name):: replicated('StatefulSet', name) {
    spec+: {
      serviceName: name,
      updateStrategy: { type: 'RollingUpdate' },
      template+: { spec+: { volumesIsAuthoritative_:: false } },
      volumeClaimTemplates_:: {},
      volumeClaimTemplates: [
        std.prune($.PersistentVolumeClaim(hyphenate(key)) { apiVersion:: null, kind:: super.kind } + self.volumeClaimTemplates_[key])
        for key in std.objectFields(self.volumeClaimTemplates_)
      ],
    },
  },

  Job(name):: $._Object('batch/v1', 'Job', name) {
    local job = self,
    spec: $.JobSpec { template+: labelsOf(job) },
  },

  CronJob(name):: $._Object('batch/v1', 'CronJob', name) {
    local cronJob = self,
    spec: {
      schedule: required(describe(cronJob), 'spec.schedule'),
      concurrencyPolicy: 'Forbid',
      successfulJobsHistoryLimit: 10,
      failedJobsHistoryLimit: 20,
      jobTemplate: { spec: $.JobSpec { template+: labelsOf(cronJob) } },
    },
  },

  HorizontalPodAutoscaler(name):: $._Object('autoscaling/v1', 'HorizontalPodAutoscaler', name) {
    local autoscaler = self,
    target:: required(describe(autoscaler), 'target'),
    spec: {
      scaleTargetRef: $.CrossVersionObjectReference(autoscaler.target),
      minReplicas: autoscaler.target.spec.replicas,
      maxReplicas: required(describe(autoscaler), 'spec.maxReplicas'),
      assert self.maxReplicas >= self.minReplicas : describe(autoscaler) + ': maxReplicas is below minReplicas; raise it',
    },
  },

  PodDisruptionBudget(name):: $._Object('policy/v1', 'PodDisruptionBudget', name) {
    local budget = self,
    target_pod:: required(describe(budget), 'target_pod'),
    spec: {
      selector: { matchLabels: budget.target_pod.metadata.labels },
      assert std.objectHas(self, 'minAvailable') || std.objectHas(self, 'maxUnavailable') :
             describe(budget) + ' has no bound; set spec.minAvailable or spec.maxUnavailable',
    },
  },

  // Networking

  Service(name):: $._Object('v1', 'Service', name) {
    local service = self,
    local podPorts = service.target_pod.spec.containers[0].ports,
    local podPort =
      assert podPorts != [] : describe(service) + ': the first container of target_pod has no ports; add one, or set spec.ports';
      podPorts[0],
    local firstPort = service.spec.ports[0].port,

    target_pod:: required(describe(service), 'target_pod'),
    port:: podPort.containerPort,

    host:: '%s.%s.svc' % [service.metadata.name, service.metadata.namespace],
    host_colon_port:: '%s:%s' % [service.host, firstPort],
    http_url:: 'http://%s/' % service.host_colon_port,
    proxy_urlpath:: '/api/v1/proxy/namespaces/%s/services/%s/' % [service.metadata.namespace, service.metadata.name],
    name_port:: {
      service: {
        name: service.metadata.name,
        port: if std.isString(firstPort) then { name: firstPort } else { number: firstPort },
      },
    },

    spec: {
      type: 'ClusterIP',
      selector: service.target_pod.metadata.labels,
      ports: [{ port: service.port, targetPort: podPort.containerPort, protocol: std.get(podPort, 'protocol', 'TCP') }],
    },
  },

  Endpoints(name):: $._Object('v1', 'Endpoints', name) {
    Ip(addr):: { ip: addr },
    Port(p):: { port: p },
    subsets: [],
  },

  Ingress(name):: $._Object('networking.k8s.io/v1', 'Ingress', name) {
    local ingress = self,
    local need(object, field) = std.get(object, field, required(describe(ingress), field)),
    local relative = [
      entry.path
      for rule in need(ingress.spec, 'rules')
      for entry in need(rule, 'http').paths
      if !std.startsWith(need(entry, 'path'), '/')
    ],
    spec: {},
    assert relative == [] : '%s: the path %s is relative; start it with /' % [describe(ingress), relative[0]],
  },

  IngressClass(name):: $._Object('networking.k8s.io/v1', 'IngressClass', name) { spec: {} },

  NetworkPolicy(name):: $._Object('networking.k8s.io/v1', 'NetworkPolicy', name) {
    spec: {
      podSelector: {},
      ingress_:: {},
      ingress: std.objectValues(self.ingress_),
      egress_:: {},
      egress: std.objectValues(self.egress_),
      policyTypes: (if self.ingress == [] then [] else ['Ingress']) + (if self.egress == [] then [] else ['Egress']),
    },
  },

  // Access control

  ServiceAccount(name):: $._Object('v1', 'ServiceAccount', name),
  Group(name):: { apiGroup: rbacGroup, kind: 'Group', name: name },
  User(name):: { apiGroup: rbacGroup, kind: 'User', name: name },

  Role(name):: $._Object(rbacVersion, 'Role', name) {
    // An empty list would wipe out the rules that the cluster aggregates.
    rules:
      assert !std.objectHas(self, 'aggregationRule') : describe(self) + ' has an aggregationRule; hide its rules with rules:: []';
      [],
  },
  ClusterRole(name):: $.Role(name) { kind: 'ClusterRole' },

  RoleBinding(name):: $._Object(rbacVersion, 'RoleBinding', name) {
    local binding = self,
    subjects_:: [],
    subjects: [
      {
        kind: subject.kind,
        namespace: std.get(subject.metadata, 'namespace', required('the subject ' + describe(subject), 'metadata.namespace')),
        name: subject.metadata.name,
      }
      for subject in binding.subjects_
    ],
    roleRef_:: required(describe(binding), 'roleRef_'),
    roleRef: { apiGroup: rbacGroup, kind: binding.roleRef_.kind, name: binding.roleRef_.metadata.name },
  },
  ClusterRoleBinding(name):: $.RoleBinding(name) { kind: 'ClusterRoleBinding' },

  // Extensions

  CustomResourceDefinition(group, version, kind):: {
    local crd = self,
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: crd.spec.names.plural + '.' + crd.spec.group },
    spec: {
      group: group,
      scope: 'Namespaced',
      names: {
        kind: kind,
        listKind: self.kind + 'List',
        singular: $.toLower(self.kind),
        plural: self.singular + 's',
      },
      versions_:: {
        [version]: {
          served: true,
          storage: true,
          schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
        },
      },
      versions: $.mapToNamedList(self.versions_),
    },
    new(name):: $._Object(crd.spec.group + '/' + crd.spec.versions[0].name, crd.spec.names.kind, name),
  },
}
