package jsonnet

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fitout-dev/fitout/internal/render/input"
)

// secret stands for a value that no message may quote.
const secret = "hunter2"

func program(code string) input.File {
	return input.File{Name: "main.jsonnet", Data: []byte(code)}
}

// run evaluates code in this process, which is quicker than in a worker.
func run(code string, jpath ...string) (any, error) {
	e, err := newEvaluator(Job{JPath: jpath}, io.Discard)
	if err != nil {
		return nil, err
	}
	output, err := e.evaluate(program(code))
	if err != nil {
		return nil, err
	}
	var value any
	err = json.Unmarshal([]byte(output), &value)
	return value, err
}

// An example is an expression and what it evaluates to, also as Jsonnet.
type example struct{ code, want string }

func checkExamples(t *testing.T, prelude string, examples []example, jpath ...string) {
	t.Helper()
	for _, e := range examples {
		got, gotErr := run(prelude+e.code, jpath...)
		want, wantErr := run(prelude+e.want, jpath...)
		if err := errors.Join(gotErr, wantErr); err != nil {
			t.Errorf("%s:\n%v", e.code, err)
		} else if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", e.code, diff)
		}
	}
}

// A failure is an expression and a part of its error.
type failure struct{ code, want string }

func checkFailures(t *testing.T, prelude string, failures []failure) {
	t.Helper()
	for _, f := range failures {
		switch _, err := run(prelude + f.code); {
		case err == nil || !strings.Contains(err.Error(), f.want):
			t.Errorf("%s:\ngot error %v\nwant one with %s", f.code, err, f.want)
		case strings.Contains(err.Error(), secret) || strings.Contains(err.Error(), embeddedScheme):
			t.Errorf("%s:\nthe error shows a value or a library's position: %v", f.code, err)
		}
	}
}

// enter writes files into a new working directory.
func enter(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, content := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestImports(t *testing.T) {
	const ownKube = "{ConfigMap(name): {data: {}, metadata: {name: name}, dialect: std.thisFile}}"
	enter(t, map[string]string{
		"a": "'beside'", "first/a": "'first'", "first/b": "'first'", "second/b": "'second'", "second/c": "import 'b'",
		"second/a/d": "'past a file'", "raw.bin": "\xff\xfe\r\n", "text.yaml": "\uFEFFa\r\n", "note.txt": "use std.parseYaml!",
		"own/kube.libsonnet": ownKube, "own/app.libsonnet": "(import 'utils.libsonnet').HashedConfigMap('a')",
	})
	absolute, err := filepath.Abs("second/b")
	if err != nil {
		t.Fatal(err)
	}
	checkExamples(t, "", []example{
		{`[import 'a', import 'b', import 'c', import 'a/d']`, `['beside', 'first', 'second', 'past a file']`},
		{`import @'` + absolute + `'`, `'second'`},
		{`[importbin 'raw.bin', importstr 'text.yaml', importstr 'note.txt']`, `[[255, 254, 13, 10], 'a\n', 'use std.parseYaml!']`},
		{`(import 'own/app.libsonnet').dialect`, `'own/kube.libsonnet'`},
		{`(import 'utils.libsonnet').HashedConfigMap('a').kind`, `'ConfigMap'`},
	}, "first", "second")
	checkExamples(t, "", []example{
		{`(import 'kube.libsonnet').ConfigMap('a').dialect`, `'own/kube.libsonnet'`},
		{`(import 'utils.libsonnet').HashedConfigMap('a').dialect`, `'own/kube.libsonnet'`},
		{`(import 'internal:///kube.libsonnet').ConfigMap('a').kind`, `'ConfigMap'`},
	}, "own")
	checkFailures(t, "", []failure{
		{`import 'b'`, `main.jsonnet:1:1: cannot find the import "b" (tried b); correct the path, or add its folder with -J`},
		{`import 'lib/kube.libsonnet'`, `cannot find the import`},
		{`import 'internal:///k.libsonnet'`, `there is no embedded library "k.libsonnet"`},
		{`import 'https://` + secret + `@example.com/a'`, `https:// imports are not supported`},
		{`importstr 'first'`, `first is not a regular file`},
	})
}

func TestErrorPositions(t *testing.T) {
	const kube = "local kube = import 'kube.libsonnet';\n"
	enter(t, map[string]string{
		"syntax.libsonnet": "{\n  a: ]\n}",
		"fails.libsonnet":  "function()\n  error 'no'",
		"app.libsonnet":    kube + "{\n  config: kube.ConfigMap('c') { data: { n: 1 } },\n}",
		"a.libsonnet":      "import 'b.libsonnet'",
		"b.libsonnet":      "import 'a.libsonnet'",
	})
	for code, want := range map[string]string{
		"{\n  a: b }":                  "main.jsonnet:2:6: Unknown variable: b",
		"import 'syntax.libsonnet'":    "syntax.libsonnet:2:6: Unexpected: \"]\" while parsing terminal\n  from main.jsonnet:1:1",
		"error 'at 10:30:00 it broke'": "main.jsonnet:1:1: at 10:30:00 it broke",

		"{ a: [\n(import 'fails.libsonnet')()] }": "fails.libsonnet:2:3: no\n  while rendering a[0]\n  from main.jsonnet:2:1",
		kube + "kube.SecretKeyRef(kube.Secret('s'), 'k').secretKeyRef": "main.jsonnet:2:1: " +
			"Secret s has no key k; add it to data, or refer to another",

		// In these, none of the user's code is on the stack.
		kube + "[{},\n kube.StorageClass('s')]": "main.jsonnet:3:2: StorageClass s has no provisioner; set it\n  while rendering [1].provisioner",
		"local app = import 'app.libsonnet';\n{ app: app + {} }": "app.libsonnet:3:3: " +
			"ConfigMap c: the value of n is not a string; use std.toString\n  while rendering app.config",
		kube + "function() kube.Pod('p') { spec+: {\n containers_: { a: kube.Container('a') } } }": "main.jsonnet:3:2: " +
			"container a has no image; set it\n  while rendering spec.containers[0].image",
	} {
		if _, err := run(code); err == nil || err.Error() != want {
			t.Errorf("%s:\ngot error %v\nwant %s", code, err, want)
		}
	}
	checkFailures(t, "", []failure{
		{`local f(n) = f(n + 1); f(0)`, "main.jsonnet:1:14: recursion is too deep"},
		{`import 'a.libsonnet'`, ".libsonnet:1:1: recursion is too deep"},
		{`{ a: { b: $.a } }`, "refers to itself\n  while rendering a.b.b.b.b.b.b.b.b.b.b.b..."},
		{`std.extVar('v')`, "pass --ext-str v=VALUE"},
		{`function(v) v`, "--tla-str v=VALUE"},
		{`{ f(): 1 }`, "main.jsonnet:1:3: found a function in the output"},
	})
}

func TestErrorsQuoteNoValue(t *testing.T) {
	checkFailures(t, "local s = '"+secret+"';\n", []failure{
		{`(1 '` + secret + `')`, "got a string"},
		{`(1 @"` + secret + `")`, "got a string"},
		{"(1 |||\n " + secret + "\n " + secret + "\n|||)", "got a string"},
		{`(1 1234)`, "got a number"},
		{`{ a '` + secret + `' }`, "got a string"},
		{`'\q'`, "main.jsonnet:2:1: invalid escape sequence"},
		{`'\uhunt'`, "main.jsonnet:2:1: invalid escape sequence"},
		{`std.parseInt(s)`, "the string is not a base 10 integer"},
		{`std.parseHex(s)`, "the string is not a base 16 integer"},
		{`std.assertEqual(s, 1)`, "the arguments of std.assertEqual differ"},
		{`std.base64(s + '€')`, "value; pass the string through std.encodeUTF8"},
		{`std.parseJson(s)`, "failed to parse JSON: unexpected character looking"},
		{`std.parseJson('1e999')`, "a number is too large"},
		{`std.parseYaml('a: *' + s)`, "failed to parse YAML;"},
		{`std.parseYaml('~: ' + s)`, "failed to parse YAML;"},
		{`std.parseYaml('a: !!int ' + s)`, "failed to parse YAML;"},
		{`std.parseYaml('a: b\n c: ' + s)`, "failed to parse YAML: line 2: mapping values"},
	})
}

func TestParseYamlLimits(t *testing.T) {
	enter(t, map[string]string{"lib.libsonnet": "{ parse(s):: std.parseYaml(s) }"})
	const prelude = `
		local large = 'a: &a ' + std.repeat('x', 20000) + '\nb: [' + std.repeat('*a,', 1000) + ']';
		local bomb = std.lines(['a0: &a0 x'] + ['a%d: &a%d [*a%d, *a%d]' % [i, i, i - 1, i - 1] for i in std.range(1, 60)]);`
	const want = "aliases expand the document past the limit"
	for _, parse := range []string{"std.parseYaml", "(import 'lib.libsonnet').parse", "(import 'kubecfg.libsonnet').parseYaml"} {
		checkFailures(t, prelude, []failure{{parse + "(large)", want}, {parse + "(bomb)", want}})
	}
	checkFailures(t, prelude, []failure{{`{ assert std.parseYaml(bomb) != null }`, want}})
	// Within the limits, std.parseYaml keeps its own rules.
	checkExamples(t, "", []example{
		{`std.parseYaml(str='a: 1\na: &x 2\nb: *x')`, `{a: 2, b: 2}`},
		{`std.map(std.parseYaml, ['---\n1', ''])`, `[[1], null]`},
		{`local f(a=std.parseYaml('1')) = a; { a: 1 } + { local l = f(), assert 'a' in super, a+: super.a + l, [if false then 'b']: importbin 'x' }`, `{ a: 3 }`},
	})
}
