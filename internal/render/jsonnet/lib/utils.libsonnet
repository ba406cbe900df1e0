// Mixins and small helpers on top of kube.libsonnet.

// This may be the user's own copy, so only what its dialects share is used.
local kube = import 'kube.libsonnet';

local hashed = {
  local object = self,
  metadata+: { name: super.name + '-' + std.substr(std.md5(std.toString(object.data)), 0, 7) },
  immutable: true,
};

{
  // Scheduling

  archSelector(arch):: { 'kubernetes.io/arch': arch },

  toleratesMaster:: [
    { key: 'node-role.kubernetes.io/' + role, operator: 'Exists', effect: 'NoSchedule' }
    for role in ['master', 'control-plane']
  ],

  CriticalPodSpec:: {
    spec+: {
      priorityClassName: 'system-cluster-critical',
      tolerations+: [{ key: 'CriticalAddonsOnly', operator: 'Exists' }],
    },
  },

  ArchDaemonSets(template, archs):: {
    [arch]: template {
      arch:: arch,
      metadata+: { name: super.name + '-' + arch },
      spec+: { template+: { spec+: { nodeSelector+: $.archSelector(arch) } } },
    }
    for arch in archs
  },

  // Objects and their parts

  HashedConfigMap(name):: kube.ConfigMap(name) + hashed,
  HashedSecret(name):: kube.Secret(name) + hashed,

  PromScrape(port):: {
    local object = self,
    prom_path:: '/metrics',
    metadata+: {
      annotations+: {
        'prometheus.io/scrape': 'true',
        'prometheus.io/port': std.toString(port),
        'prometheus.io/path': object.prom_path,
      },
    },
  },

  shcmd(name):: kube.Container(name) {
    image: 'busybox',
    shcmd:: error 'container %s has no shcmd; set it' % self.name,
    command: ['/bin/sh', '-e', '-x', '-c', self.shcmd],
  },

  crdNew(crd, version)::
    local versions = [v.name for v in crd.spec.versions];
    assert std.member(versions, version) : '%s has no version %s; use one of: %s' % [crd.metadata.name, version, std.join(', ', versions)];
    function(name) kube._Object(crd.spec.group + '/' + version, crd.spec.names.kind, name),

  toKindName(list)::
    local objects = [o for o in list if o != null];
    {
      [kind]: { [o.metadata.name]: o for o in objects if std.asciiLower(o.kind) == kind }
      for kind in std.set([std.asciiLower(o.kind) for o in objects])
    },

  // Strings

  stripLeading(c, str):: std.lstripChars(str, c),
  isalpha(c):: c >= 'a' && c <= 'z',
  manifestToml(value):: std.manifestToml(value),
}
