package jsonnet

import (
	"path/filepath"
	"testing"
)

const kubecfgPrelude = `
local kubecfg = import 'kubecfg.libsonnet';
local o(name) = { apiVersion: 'v1', kind: 'K', metadata: { name: name } };
local list(items) = { apiVersion: 'v1', kind: 'List', items: items };
`

func TestKubecfgNatives(t *testing.T) {
	checkExamples(t, kubecfgPrelude, []example{
		{`kubecfg.parseJson('{"a": [1, null]}')`, `{ a: [1, null] }`},
		{`kubecfg.parseYaml('a: yes\nb: 010')`, `[{ a: true, b: 8 }]`},
		{`kubecfg.parseYaml('---\n# c\n---\n- 1\n---\nx')`, `[[1], 'x']`},
		{`kubecfg.parseYaml('')`, `[]`},
		{`kubecfg.manifestJson({ b: [], a: '<&>', c: {} })`, `'{\n    "a": "\\u003c\\u0026\\u003e",\n    "b": [],\n    "c": {}\n}\n'`},
		{`kubecfg.manifestJson([1000000], indent=1)`, `'[\n 1000000\n]\n'`},
		{`kubecfg.manifestYaml({ b: [1000000, { c: 'yes' }], a: 'x\ny\n' })`, `'a: |\n  x\n  y\nb:\n- 1000000\n- c: "yes"\n'`},
		{`kubecfg.escapeStringRegex('a.b*')`, `@'a\.b\*'`},
		{`[kubecfg.regexMatch('b+', 'abc'), kubecfg.regexMatch(regex='^b', string='abc')]`, `[true, false]`},
		{`kubecfg.regexSubst('(a)(.)', 'abac', '$2${1}_')`, `'ba_ca_'`},
		{`kubecfg.validateJSONSchema({ a: 1 }, { properties: { a: { '$ref': '#/$defs/n' } }, '$defs': { n: { type: 'integer' } } })`, `true`},
		{`kubecfg.validateJSONSchema(1, { '$schema': 'http://json-schema.org/draft-07/schema#' })`, `true`},
		{`[std.native('manifestJson')(1, 2), std.native('parseYaml')('1')]`, `['1\n', [1]]`},
	})
	checkFailures(t, kubecfgPrelude, []failure{
		{`kubecfg.parseJson('1 2')`, "failed to parse JSON"},
		{`kubecfg.parseJson(1)`, "parseJson: the argument json must be a string"},
		{`kubecfg.parseYaml('a: 1\nb: *` + secret + `')`, "<parseYaml>:2: an alias has no anchor"},
		{`kubecfg.manifestJson(1, -1)`, "indent must be a whole number"},
		{`kubecfg.regexMatch('(', '')`, "missing closing )"},
		{`kubecfg.regexSubst('(', '', '')`, "missing closing )"},
		{`kubecfg.validateJSONSchema(1, { type: 'nonsense' })`, "the schema is invalid"},
		{
			`kubecfg.validateJSONSchema({ a: '` + secret + `', b: 1 }, { required: ['c'], properties: { a: { pattern: '^x' }, b: { type: 'string' } } })`,
			"at '': missing property 'c'; at '/a': violates pattern; at '/b': got number, want string",
		},
		{`kubecfg.validateJSONSchema('` + secret + `', { enum: ['a', 'b'] })`, "value must be one of 'a', 'b'"},
		{`kubecfg.validateJSONSchema('` + secret + `', { const: 'a' })`, "value must be 'a'"},
	})
}

func TestSchemasLoadNothing(t *testing.T) {
	enter(t, map[string]string{"schema.json": "{}"})
	path, err := filepath.Abs("schema.json")
	if err != nil {
		t.Fatal(err)
	}
	checkFailures(t, kubecfgPrelude, []failure{
		{`kubecfg.validateJSONSchema(1, { '$ref': 'schema.json' })`, "which is outside it"},
		{`kubecfg.validateJSONSchema(1, { '$ref': 'file://` + filepath.ToSlash(path) + `' })`, "which is outside it"},
		{`kubecfg.validateJSONSchema(1, { '$schema': 'file://` + filepath.ToSlash(path) + `' })`, "which is outside it"},
	})
}

func TestKubecfgObjects(t *testing.T) {
	checkExamples(t, kubecfgPrelude, []example{
		{`std.map(kubecfg.isK8sObject, [o('a'), o('a') { kind:: 'K' }, {}, [], null])`, `[true, false, false, false, false]`},
		{
			`kubecfg.deepMap(function(x) x.metadata.name, { a: [o('a'), null], b: { c: list([o('c')]) } })`,
			`{ a: ['a', null], b: { c: list(['c']) } }`,
		},
		{`std.objectFieldsAll(kubecfg.deepMap(function(x) x, { a: null, h:: 1 }))`, `['a']`},
		{`kubecfg.fold(function(acc, x) acc + x.metadata.name, { z: o('d'), a: [o('b'), null, o('a')], m: list([o('c')]) }, '>')`, `'>bacd'`},
		{`kubecfg.fold(kubecfg.layouts.gvkName, [o('a'), o('b')], {})`, `{ 'v1.K': { a: o('a'), b: o('b') } }`},
		{`std.length(kubecfg.fold(kubecfg.layouts.gvkName, [o('' + i) for i in std.range(1, 2500)], {})['v1.K'])`, `2500`},
		{
			`kubecfg.fold(kubecfg.layouts.gvkNsName, [o('a'), o('a') { metadata+: { namespace: 'n' } }], {})`,
			`{ 'v1.K': { _: { a: o('a') }, n: { a: o('a') { metadata+: { namespace: 'n' } } } } }`,
		},
		{
			`{ a: { b: { keep: 1, list: [1], n: 1 } } } + kubecfg.toOverlay({ a: { b: { list: [2], n: 2 }, c: {} } })`,
			`{ a: { b: { keep: 1, list: [2], n: 2 }, c: {} } }`,
		},
		{`kubecfg.toOverlay([1])`, `[1]`},
		{`[kubecfg.getPath({ a: { h:: 1, n: null } }, p, 'none') for p in ['a.h', 'a.n', 'a.x', 'a.h.x']]`, `[1, null, 'none', 'none']`},
		{`kubecfg.getPath({ a: { h:: 1 } }, 'a.h', inc_hidden=false)`, `null`},
		{`[kubecfg.objectHasPath({ a: { h:: 1, n: null } }, p) for p in ['a.h', 'a.n', 'x.y']]`, `[false, true, false]`},
		{`[kubecfg.objectHasPathAll({ a:: { b: error 'not read' } }, p) for p in ['a.b', 'a.x']]`, `[true, false]`},
	})
	checkFailures(t, kubecfgPrelude, []failure{
		{`kubecfg.deepMap(function(x) x, { a: '` + secret + `' })`, "deepMap found a string"},
		{`kubecfg.fold(function(acc, x) acc, [1], 0)`, "fold found a number"},
		{`std.length(kubecfg.fold(kubecfg.layouts.gvkName, [o('a'), o('a')], {}))`, "K a appears twice"},
		{`kubecfg.fold(kubecfg.layouts.gvkNsName, [o('a'), o('a')], {})`, "K a appears twice"},
	})
}
