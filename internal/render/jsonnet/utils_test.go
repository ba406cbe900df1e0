package jsonnet

import "testing"

func TestUtils(t *testing.T) {
	const prelude = kubePrelude + `
		local utils = import 'utils.libsonnet';
		local crd = kube.CustomResourceDefinition('example.com', 'v1', 'Pot');`
	checkExamples(t, prelude, []example{
		{`utils.archSelector('arm64')`, `{ 'kubernetes.io/arch': 'arm64' }`},
		{`utils.toleratesMaster`, `[
			{ key: 'node-role.kubernetes.io/master', operator: 'Exists', effect: 'NoSchedule' },
			{ key: 'node-role.kubernetes.io/control-plane', operator: 'Exists', effect: 'NoSchedule' }]`},
		{
			`{ spec: { tolerations: ['own'] } } + utils.CriticalPodSpec`,
			`{ spec: { priorityClassName: 'system-cluster-critical', tolerations: ['own', { key: 'CriticalAddonsOnly', operator: 'Exists' }] } }`,
		},
		{
			`std.mapWithKey(function(_, d) [d.arch, d.metadata.name, d.spec.template.spec.nodeSelector],
				utils.ArchDaemonSets(kube.DaemonSet('x') { spec+: withApp }, ['a', 'b']))`,
			`{ a: ['a', 'x-a', { 'kubernetes.io/arch': 'a' }], b: ['b', 'x-b', { 'kubernetes.io/arch': 'b' }] }`,
		},
		{
			`utils.HashedConfigMap('x') { data: { a: 'b' } }`,
			`kube.ConfigMap('x-' + std.md5('{"a": "b"}')[:7]) { data: { a: 'b' }, immutable: true }`,
		},
		{
			`utils.HashedSecret('x') { data_: { a: 'b' } }`,
			`kube.Secret('x-' + std.md5('{"a": "Yg=="}')[:7]) { data: { a: 'Yg==' }, immutable: true }`,
		},
		{
			`{ metadata: { annotations: { a: 'b' } } } + utils.PromScrape(80)`,
			`{ metadata: { annotations: { a: 'b', 'prometheus.io/scrape': 'true', 'prometheus.io/port': '80', 'prometheus.io/path': '/metrics' } } }`,
		},
		{`utils.PromScrape(80) { prom_path: '/m' }.metadata.annotations['prometheus.io/path']`, `'/m'`},
		{`utils.shcmd('c') { shcmd: 'ls' }`, `kube.Container('c') { image: 'busybox', command: ['/bin/sh', '-e', '-x', '-c', 'ls'] }`},
		{`utils.crdNew(crd, 'v1')('x')`, `object('example.com/v1', 'Pot')`},
		{
			`utils.toKindName([kube.Role('a'), null, kube.Secret('a'), kube.Role('b')])`,
			`{ role: { a: kube.Role('a'), b: kube.Role('b') }, secret: { a: kube.Secret('a') } }`,
		},
		{`[utils.stripLeading('-', s) for s in ['--a-', 'a', '-']]`, `['a-', 'a', '']`},
		{`std.map(utils.isalpha, ['a', 'z', 'A', '0', '{'])`, `[true, true, false, false, false]`},
		{`utils.manifestToml({ a: 1, t: { b: 'c' } })`, `'a = 1\n\n[t]\n  b = "c"'`},
	})
	checkFailures(t, prelude, []failure{
		{`utils.shcmd('c')`, "container c has no shcmd"},
		{`utils.crdNew(crd, 'v2')`, "pots.example.com has no version v2; use one of: v1"},
	})
}
