package jsonnet

import "testing"

const kubePrelude = `
local kube = import 'kube.libsonnet';
local object(apiVersion, kind) = { apiVersion: apiVersion, kind: kind, metadata: { name: 'x', labels: { name: 'x' } } };
local ns = { metadata+: { namespace: 'ns' } };
local app = kube.Container('app') { image: 'i', ports_: { http: { containerPort: 80 }, z: { containerPort: 81 } } };
local podSpec = kube.PodSpec { containers_: { main: app } };
local withApp = { template+: { spec+: { containers_: { main: app } } } };
local annotation = { 'kubectl.kubernetes.io/default-container': 'app' };
local template = { metadata: { labels: { name: 'x' }, annotations: annotation }, spec: podSpec };
local selected = { selector: { matchLabels: { name: 'x' } }, template: template };
local jobSpec = { completions: 1, parallelism: 1, template: template { spec+: { restartPolicy: 'OnFailure' } } };
local deployment = kube.Deployment('x') { spec+: withApp };
local service = kube.Service('x') + ns + { target_pod: deployment.spec.template };
local mounts = { containers_+: { main+: { volumeMounts_: { v: { mountPath: '/v' } } } } };
local names(list) = [item.name for item in list];
local rbac = 'rbac.authorization.k8s.io';
`

func TestKubeHelpers(t *testing.T) {
	checkExamples(t, kubePrelude, []example{
		{`kube.objectValues({ b: 1, _: 2, A: 3, h:: 4 })`, `[3, 2, 1]`},
		{`kube.objectItems({ b: 1, a: 2, h:: 3 })`, `[['a', 2], ['b', 1]]`},
		{`kube.hyphenate('a_b_c')`, `'a-b-c'`},
		{`kube.mapToNamedList({ a_b: { v: 1 }, aB: { name: 'own' }, c_d: { name: super.name + '!' } })`, `[{ name: 'own' }, { name: 'a-b', v: 1 }, { name: 'c-d!' }]`},
		{`std.map(kube.parseOctal, ['0755', '0', '19'])`, `[493, 0, 17]`},
		{`std.map(kube.siToNum, ['500m', '2K', '2M', '2G', '2T', '2P', '2E'])`, `[0.5, 2e3, 2e6, 2e9, 2e12, 2e15, 2e18]`},
		{`std.map(kube.siToNum, ['1Ki', '1Mi', '1Gi', '1Ti', '1Pi', '1Ei'])`, `[std.pow(1024, n) for n in std.range(1, 6)]`},
		{`[kube.toLower('AbÉ'), kube.toUpper('Abé')]`, `['abÉ', 'ABé']`},
		{`kube._Object('g/v1', 'K', 'x')`, `object('g/v1', 'K')`},
		{`kube._Object('v1', 'K', 'x') { metadata+: { name: 'a:b:c' } }.metadata`, `{ name: 'a:b:c', labels: { name: 'a-b-c' } }`},
	})
	checkFailures(t, kubePrelude, []failure{
		{`kube.mapToNamedList({ a: null })`, "the entry a is of type null"},
		{`kube.siToNum('1')`, "siToNum needs"},
		{`kube.siToNum('1k')`, "siToNum needs"},
		{`kube.siToNum('1.5G')`, "siToNum needs"},
		{`kube.siToNum('G')`, "siToNum needs"},
	})
}

func TestKubeContainers(t *testing.T) {
	checkExamples(t, kubePrelude, []example{
		{
			`kube.Container('c') { image: 'i' }`,
			`{ name: 'c', image: 'i', imagePullPolicy: 'IfNotPresent', env: [], args: [], ports: [], volumeMounts: [], stdin: false, tty: false }`,
		},
		{`[app { image: i }.imagePullPolicy for i in ['i:latest', 'i:v1']]`, `['Always', 'IfNotPresent']`},
		{
			`app { env_: { b_c: 1, A: null, d: { ref: 1 }, e: [1] } }.env`,
			`[{ name: 'A', value: 'null' }, { name: 'b_c', value: '1' }, { name: 'd', valueFrom: { ref: 1 } }, { name: 'e', value: '[1]' }]`,
		},
		{`app.envList({ A: 'b' })`, `[{ name: 'A', value: 'b' }]`},
		{`app { args_: { b_c: true, a: 'x', n: 1.5 }, args+: ['last'] }.args`, `['--a=x', '--b_c=true', '--n=1.5', 'last']`},
		{`app { args_: { a: 1 }, args: ['only'] }.args`, `['only']`},
		{`app.ports`, `[{ name: 'http', containerPort: 80 }, { name: 'z', containerPort: 81 }]`},
		{`app { volumeMounts_: { a_b: { mountPath: '/' } } }.volumeMounts`, `[{ name: 'a-b', mountPath: '/' }]`},
		{`app { tty: true, stdin: true }.tty`, `true`},

		{`podSpec`, `{ containers: [app], initContainers: [], volumes: [], terminationGracePeriodSeconds: 30 }`},
		{`names(kube.PodSpec { containers_: { c_d: {}, b: null, a: { name: 'own' } } }.containers)`, `['own', 'c-d']`},
		{`names(kube.PodSpec { containers_: { a: {}, b: {}, c: {} }, default_container: 'b' }.containers)`, `['b', 'a', 'c']`},
		{`names(kube.PodSpec { containers+: [app] }.containers)`, `['app']`},
		{`names(podSpec { initContainers_: { c_d: {}, b: null, a: app } }.initContainers)`, `['app', 'c-d']`},
		{`(podSpec + mounts + { volumes_: { v: kube.EmptyDirVolume() } }).volumes`, `[{ name: 'v', emptyDir: {} }]`},
		{`names(podSpec { initContainers_: { i: { volumeMounts: [{ name: 'v' }] } }, volumes_: { v: {} } }.volumes)`, `['v']`},
		{`(podSpec + mounts + { volumesIsAuthoritative_: false }).volumes`, `[]`},
		{`kube.JobSpec + withApp`, `jobSpec { template+: { metadata: { annotations: annotation } } }`},
	})
	checkFailures(t, kubePrelude, []failure{
		{`kube.Container('c')`, "container c has no image"},
		{`app { tty: true }`, "container app has a tty but no stdin"},
		{`kube.PodSpec`, "the pod has no containers"},
		{`podSpec + mounts`, "the volume v is mounted but not declared"},
		{`podSpec { initContainers_: { i: { volumeMounts: [{ name: 'v' }] } } }`, "the volume v is mounted but not declared"},
		{`podSpec { volumes_: { v: {} }, volumesIsAuthoritative_: false }`, "the volume v is declared but not mounted"},
	})
}

func TestKubeFragments(t *testing.T) {
	checkExamples(t, kubePrelude, []example{
		{`kube.EmptyDirVolume()`, `{ emptyDir: {} }`},
		{`kube.HostPathVolume('/p')`, `{ hostPath: { path: '/p', type: '' } }`},
		{`kube.HostPathVolume('/p', type='File')`, `{ hostPath: { path: '/p', type: 'File' } }`},
		{`kube.GitRepoVolume('r', 'v')`, `{ gitRepo: { repository: 'r', revision: 'v' } }`},
		{`kube.SecretVolume(kube.Secret('x'))`, `{ secret: { secretName: 'x' } }`},
		{`kube.ConfigMapVolume(kube.ConfigMap('x'))`, `{ configMap: { name: 'x' } }`},
		{`kube.PersistentVolumeClaimVolume(kube.PersistentVolumeClaim('x'))`, `{ persistentVolumeClaim: { claimName: 'x' } }`},
		{`kube.ConfigMapRef(kube.ConfigMap('x') { data: { k: '' } }, 'k')`, `{ configMapKeyRef: { name: 'x', key: 'k' } }`},
		{`kube.SecretKeyRef(kube.Secret('x') { data_: { k: '' } }, 'k')`, `{ secretKeyRef: { name: 'x', key: 'k' } }`},
		{`kube.FieldRef('a.b')`, `{ fieldRef: { apiVersion: 'v1', fieldPath: 'a.b' } }`},
		{`kube.ResourceFieldRef('r')`, `{ resourceFieldRef: { resource: 'r', divisor: '1' } }`},
		{`kube.ResourceFieldRef('r', divisor=2).resourceFieldRef.divisor`, `'2'`},
		{`kube.CrossVersionObjectReference(deployment)`, `{ apiVersion: 'apps/v1', kind: 'Deployment', name: 'x' }`},
		{`[kube.Group('g'), kube.User('u')]`, `[{ apiGroup: rbac, kind: 'Group', name: 'g' }, { apiGroup: rbac, kind: 'User', name: 'u' }]`},
	})
	checkFailures(t, kubePrelude, []failure{
		{`kube.ConfigMapRef(kube.ConfigMap('x'), 'k')`, "ConfigMap x has no key k"},
		{`kube.SecretKeyRef(kube.Secret('x') { data_: { a: '` + secret + `' } }, 'k')`, "Secret x has no key k"},
	})
}

func TestKubeConfigAndStorage(t *testing.T) {
	checkExamples(t, kubePrelude, []example{
		{`kube.List() { items_: { b: 1, a: 2 } }`, `{ apiVersion: 'v1', kind: 'List', items: [2, 1] }`},
		{`kube.Namespace('x')`, `object('v1', 'Namespace')`},
		{`kube.ConfigMap('x')`, `object('v1', 'ConfigMap') { data: {} }`},
		{`kube.ConfigMap('x') { data: { h:: 1, a: '' + self.h } }.data`, `{ a: '1' }`},
		{`kube.Secret('x')`, `object('v1', 'Secret') { type: 'Opaque', data: {} }`},
		{`kube.Secret('x') { data_: { a: 'hi', b: '€', c: [255] } }.data`, `{ a: 'aGk=', b: '4oKs', c: '/w==' }`},
		{`kube.PersistentVolume('x')`, `object('v1', 'PersistentVolume') { spec: {} }`},
		{
			`kube.PersistentVolumeClaim('x') { storage: '1Gi' }`,
			`object('v1', 'PersistentVolumeClaim') { spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } } }`,
		},
		{
			`local c = kube.PersistentVolumeClaim('x') { storageClass: 'ssd' }; [c.spec.storageClassName, c.metadata.annotations]`,
			`['ssd', { 'volume.beta.kubernetes.io/storage-class': 'ssd' }]`,
		},
		{`kube.StorageClass('x') { provisioner: 'p' }`, `object('storage.k8s.io/v1', 'StorageClass') { provisioner: 'p' }`},
	})
	checkFailures(t, kubePrelude, []failure{
		{`kube.ConfigMap('x') { data: { a: ['` + secret + `'] } }`, "ConfigMap x: the value of a is not a string"},
		{`kube.PersistentVolumeClaim('x')`, "PersistentVolumeClaim x has no storage"},
		{`kube.StorageClass('x')`, "StorageClass x has no provisioner"},
	})
}

func TestKubeWorkloads(t *testing.T) {
	checkExamples(t, kubePrelude, []example{
		{`kube.Pod('x') { spec+: { containers_: { main: app } } }`, `object('v1', 'Pod') { metadata+: { annotations: annotation }, spec: podSpec }`},
		{`deployment`, `object('apps/v1', 'Deployment') { spec: selected {
			replicas: 1, minReadySeconds: 30, strategy: { type: 'RollingUpdate', rollingUpdate: { maxSurge: '25%', maxUnavailable: '25%' } } } }`},
		{
			`deployment { spec+: { template+: { spec+: mounts { volumes_: { v: { persistentVolumeClaim: {} } } } } } }.spec.strategy.rollingUpdate`,
			`{ maxSurge: 0, maxUnavailable: 1 }`,
		},
		{`deployment { metadata+: { name: 'y', labels+: { a: 'b' } } }.spec.selector`, `{ matchLabels: { name: 'y', a: 'b' } }`},
		{`deployment { spec+: { template+: { metadata+: { labels+: { a: 'b' } } } } }.spec.selector`, `{ matchLabels: { name: 'x', a: 'b' } }`},
		{`deployment { spec+: { template+: { spec+: { default_container: 'none' } } } }.spec.template.metadata.annotations`, `{}`},
		{`kube.DaemonSet('x') { spec+: withApp }`, `object('apps/v1', 'DaemonSet') { spec: selected {
			minReadySeconds: 30, updateStrategy: { type: 'RollingUpdate', rollingUpdate: { maxUnavailable: 1 } } } }`},
		{`kube.StatefulSet('x') { spec+: withApp }`, `object('apps/v1', 'StatefulSet') { spec: selected {
			replicas: 1, serviceName: 'x', updateStrategy: { type: 'RollingUpdate' }, volumeClaimTemplates: [] } }`},
		{`kube.StatefulSet('x') { metadata+: { name: 'y' } }.spec.serviceName`, `'x'`},
		{`(kube.StatefulSet('x').spec + withApp + { template+: { spec+: mounts } }).template.spec.volumes`, `[]`},
		{
			`kube.StatefulSet('x') { spec+: { volumeClaimTemplates_: { a_b: { storage: '1Gi', status: {} } } } }.spec.volumeClaimTemplates`,
			`[{ metadata: { name: 'a-b', labels: { name: 'a-b' } }, spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } } }]`,
		},
		{`kube.Job('x') { spec+: withApp }`, `object('batch/v1', 'Job') { spec: jobSpec }`},
		{`kube.CronJob('x') { spec+: { schedule: '@daily', jobTemplate+: { spec+: withApp } } }`, `object('batch/v1', 'CronJob') { spec: {
			schedule: '@daily', concurrencyPolicy: 'Forbid', successfulJobsHistoryLimit: 10, failedJobsHistoryLimit: 20, jobTemplate: { spec: jobSpec } } }`},
		{`kube.HorizontalPodAutoscaler('x') { target: deployment { spec+: { replicas: 2 } }, spec+: { maxReplicas: 2 } }`, `
			object('autoscaling/v1', 'HorizontalPodAutoscaler') { spec: {
			minReplicas: 2, maxReplicas: 2, scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'x' } } }`},
		{
			`kube.PodDisruptionBudget('x') { target_pod: template, spec+: { minAvailable: 1 } }`,
			`object('policy/v1', 'PodDisruptionBudget') { spec: { minAvailable: 1, selector: selected.selector } }`,
		},
		{`kube.PodDisruptionBudget('x') { spec+: { minAvailable: 1, maxUnavailable: 2 } }.spec.maxUnavailable`, `2`},
	})
	checkFailures(t, kubePrelude, []failure{
		{`deployment { spec+: { replicas: 0 } }`, "Deployment x has no replicas"},
		{`kube.StatefulSet('x') { spec+: withApp { replicas: 0 } }`, "StatefulSet x has no replicas"},
		{`kube.StatefulSet('x') { spec+: withApp { volumeClaimTemplates_: { v: {} } } }`, "PersistentVolumeClaim v has no storage"},
		{`kube.Job('x') { spec+: { template+: { spec+: { containers: [app] } } } }`, "the pod has no containers_"},
		{`kube.CronJob('x').spec.schedule`, "CronJob x has no spec.schedule"},
		{`kube.HorizontalPodAutoscaler('x') { spec+: { maxReplicas: 1 } }`, "has no target"},
		{`kube.HorizontalPodAutoscaler('x') { target: deployment }`, "has no spec.maxReplicas"},
		{`kube.HorizontalPodAutoscaler('x') { target: deployment, spec+: { maxReplicas: 0 } }`, "maxReplicas is below minReplicas"},
		{`kube.PodDisruptionBudget('x') { spec+: { minAvailable: 1 } }`, "has no target_pod"},
		{`kube.PodDisruptionBudget('x') { target_pod: template }`, "has no bound"},
	})
}

func TestKubeNetworking(t *testing.T) {
	const prelude = kubePrelude + `local ingress(path) = kube.Ingress('x') { spec+: { rules: [{ http: { paths: [path] } }] } };`
	checkExamples(t, prelude, []example{
		{`service`, `object('v1', 'Service') + ns + { spec: { type: 'ClusterIP', selector: { name: 'x' }, ports: [{ port: 80, targetPort: 80, protocol: 'TCP' }] } }`},
		{
			`service { port: 53, target_pod: { spec: { containers: [{ ports: [{ containerPort: 5353, protocol: 'UDP' }] }] } } }.spec.ports`,
			`[{ port: 53, targetPort: 5353, protocol: 'UDP' }]`,
		},
		{
			`[service.host, service.host_colon_port, service.http_url, service.proxy_urlpath]`,
			`['x.ns.svc', 'x.ns.svc:80', 'http://x.ns.svc:80/', '/api/v1/proxy/namespaces/ns/services/x/']`,
		},
		{`service.name_port`, `{ service: { name: 'x', port: { number: 80 } } }`},
		{`service { port: 'http' }.name_port.service.port`, `{ name: 'http' }`},
		{`kube.Service('x') { spec+: { selector: {}, ports: [] } }.spec`, `{ type: 'ClusterIP', selector: {}, ports: [] }`},
		{`kube.Endpoints('x')`, `object('v1', 'Endpoints') { subsets: [] }`},
		{`kube.Endpoints('x') { subsets: [self.Ip('192.0.2.1'), self.Port(80)] }.subsets`, `[{ ip: '192.0.2.1' }, { port: 80 }]`},
		{`ingress({ path: '/' })`, `object('networking.k8s.io/v1', 'Ingress') { spec: { rules: [{ http: { paths: [{ path: '/' }] } }] } }`},
		{`kube.IngressClass('x')`, `object('networking.k8s.io/v1', 'IngressClass') { spec: {} }`},
		{`kube.NetworkPolicy('x')`, `object('networking.k8s.io/v1', 'NetworkPolicy') { spec: { podSelector: {}, ingress: [], egress: [], policyTypes: [] } }`},
		{
			`kube.NetworkPolicy('x').spec { ingress_: { b: 1, a: 2 }, egress_: { c: 3 } }`,
			`{ podSelector: {}, ingress: [2, 1], egress: [3], policyTypes: ['Ingress', 'Egress'] }`,
		},
		{`kube.NetworkPolicy('x').spec { egress: [{}] }.policyTypes`, `['Egress']`},
	})
	checkFailures(t, prelude, []failure{
		{`kube.Service('x')`, "Service x has no target_pod"},
		{`service { target_pod: { spec: { containers: [{ ports: [] }] } } }`, "the first container of target_pod has no ports"},
		{`ingress({ path: 'a' })`, "Ingress x: the path a is relative"},
		{`ingress({})`, "Ingress x has no path"},
		{`kube.Ingress('x')`, "Ingress x has no rules"},
		{`kube.Ingress('x') { spec: { rules: [{}] } }`, "Ingress x has no http"},
	})
}

func TestKubeAccessControl(t *testing.T) {
	checkExamples(t, kubePrelude, []example{
		{`kube.ServiceAccount('x')`, `object('v1', 'ServiceAccount')`},
		{`[kube.Role('x'), kube.ClusterRole('x')]`, `[object(rbac + '/v1', kind) { rules: [] } for kind in ['Role', 'ClusterRole']]`},
		{`kube.ClusterRole('x') { aggregationRule: {}, rules:: [] }`, `object(rbac + '/v1', 'ClusterRole') { aggregationRule: {} }`},
		{
			`kube.ClusterRoleBinding('x') { roleRef_: kube.ClusterRole('r') }`,
			`object(rbac + '/v1', 'ClusterRoleBinding') { subjects: [], roleRef: { apiGroup: rbac, kind: 'ClusterRole', name: 'r' } }`,
		},
		{`kube.RoleBinding('x') { roleRef_: kube.Role('r'), subjects_: [kube.ServiceAccount(n) + ns for n in ['b', 'a']], subjects+: [kube.User('u')] }`, `
			object(rbac + '/v1', 'RoleBinding') { roleRef: { apiGroup: rbac, kind: 'Role', name: 'r' },
			subjects: [{ kind: 'ServiceAccount', namespace: 'ns', name: n } for n in ['b', 'a']] + [kube.User('u')] }`},
	})
	checkFailures(t, kubePrelude, []failure{
		{`kube.ClusterRole('x') { aggregationRule: {} }`, "ClusterRole x has an aggregationRule"},
		{`kube.RoleBinding('x')`, "RoleBinding x has no roleRef_"},
		{`kube.RoleBinding('x') { subjects_: [kube.ServiceAccount('a')] }.subjects`, "the subject ServiceAccount a has no metadata.namespace"},
	})
}

func TestKubeCustomResourceDefinition(t *testing.T) {
	checkExamples(t, kubePrelude+`local crd = kube.CustomResourceDefinition('example.com', 'v1', 'TeaPot');`, []example{
		{`crd`, `{
			apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', metadata: { name: 'teapots.example.com' },
			spec: {
				group: 'example.com', scope: 'Namespaced',
				names: { kind: 'TeaPot', listKind: 'TeaPotList', singular: 'teapot', plural: 'teapots' },
				versions: [{ name: 'v1', served: true, storage: true,
					schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } } }],
			} }`},
		{`crd { spec+: { names+: { plural: 'pots' } } }.metadata.name`, `'pots.example.com'`},
		{`crd { spec+: { versions_+: { v0: {} } } }.new('x')`, `object('example.com/v0', 'TeaPot')`},
	})
}
