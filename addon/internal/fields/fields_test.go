package fields_test

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"

	"github.com/fitout-dev/fitout/addon/internal/fields"
)

func TestMain(m *testing.M) {
	// A default, which -rapid.seed overrides.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// parse reads the inside of a YAML flow map.
func parse(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	u := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("{"+text+"}"), &u.Object); err != nil {
		t.Fatal(err)
	}
	return u
}

func path(t *testing.T, text string) fields.Path {
	t.Helper()
	p, err := fields.ParsePath(text)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// owners maps "MANAGER OPERATION [SUBRESOURCE]" to a set of fields in JSON.
type owners map[string]string

const us = "fitout Apply"

func (o owners) on(u *unstructured.Unstructured) *unstructured.Unstructured {
	var entries []metav1.ManagedFieldsEntry
	for who, set := range o {
		words := append(strings.Fields(who), "")
		entries = append(entries, metav1.ManagedFieldsEntry{
			Manager: words[0], Operation: metav1.ManagedFieldsOperationType(words[1]), Subresource: words[2],
			APIVersion: "v1", FieldsV1: metav1.NewFieldsV1(set),
		})
	}
	u.SetManagedFields(entries)
	return u
}

func checkOwners(t *testing.T, u *unstructured.Unstructured, want owners) {
	t.Helper()
	got := owners{}
	for _, e := range u.GetManagedFields() {
		got[strings.TrimSpace(e.Manager+" "+string(e.Operation)+" "+e.Subresource)] = e.FieldsV1.GetRawString()
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("owners (-want +got):\n%s", diff)
	}
}

func TestPathRoundTrip(t *testing.T) {
	const syntax = `[a-z]{1,3}(\.[a-z/-]{1,3}|\["[a-z]\.[a-z/=]{0,2}"\]|\[[a-z]{1,3}=[a-z0-9./]{1,3}\]){0,4}`
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(syntax).Draw(t, "path")
		if p, err := fields.ParsePath(text); err != nil || p.String() != text {
			t.Errorf("got %q, %v", p, err)
		}
	})
}

func TestParsePathRefuses(t *testing.T) {
	for _, text := range []string{"", ".", "spec.", "spec..replicas", "containers[0]", "containers[*].image", "containers[name=]", `labels["a`, "a[name=b]c"} {
		if p, err := fields.ParsePath(text); err == nil {
			t.Errorf("%q was read as %q", text, p)
		}
	}
}

func TestYield(t *testing.T) {
	const (
		replicas = `{"f:spec":{"f:replicas":{}}}`
		image    = `{"f:list":{"k:{\"name\":\"a\"}":{"f:image":{}}}}`
	)
	for _, tt := range []struct {
		name, path string
		owners     owners
		live, body string
		want       string
		copied     bool
	}{
		{
			"another's is left out", "spec.replicas",
			owners{"hpa Update scale": replicas},
			"spec: {replicas: 5}", "spec: {replicas: 1, paused: true}", "spec: {paused: true}", false,
		},
		{
			"so is the map that it leaves empty", "spec.replicas",
			owners{"hpa Update scale": replicas},
			"spec: {replicas: 5}", "kind: A, spec: {replicas: 1}", "kind: A", false,
		},
		{
			"ours keeps its live value", "spec.replicas",
			owners{us: replicas},
			"spec: {replicas: 5}", "spec: {replicas: 1}", "spec: {replicas: 5}", true,
		},
		{
			"even when it is no longer declared", "spec.replicas",
			owners{us: replicas},
			"spec: {replicas: 5}", "kind: A", "kind: A, spec: {replicas: 5}", true,
		},
		{
			"one that was removed stays away", "spec.replicas", nil,
			"spec: {}", "spec: {replicas: 1, paused: true}", "spec: {paused: true}", true,
		},
		{
			"a default is not claimed", "spec.replicas", nil,
			"spec: {replicas: 1}", "kind: A", "kind: A", false,
		},
		{
			"in a list item", "list[name=a].image",
			owners{"bot Update": image},
			"list: [{name: a, image: live}]", "list: [{name: b, image: b}, {name: a, image: a}]", "list: [{name: b, image: b}, {name: a}]", false,
		},
		{
			"in a list that is owned whole", "list[name=a].image",
			owners{"bot Update": `{"f:list":{}}`},
			"list: [{name: a, image: live}]", "list: [{name: a}]", "list: [{name: a, image: live}]", true,
		},
		{
			"a new list item starts as declared", "list[name=a].image", nil,
			"list: []", "list: [{name: a, image: a}]", "list: [{name: a, image: a}]", false,
		},
	} {
		body := parse(t, tt.body)
		copied := fields.Yield(body, tt.owners.on(parse(t, tt.live)), []fields.Path{path(t, tt.path)})
		if diff := cmp.Diff(parse(t, tt.want), body); diff != "" || copied != tt.copied {
			t.Errorf("%s: copied is %t; body (-want +got):\n%s", tt.name, copied, diff)
		}
	}
}

func TestHandOver(t *testing.T) {
	live := owners{us: `{"f:spec":{"f:paused":{},"f:replicas":{}}}`}.on(parse(t, "apiVersion: v1"))
	paths := []fields.Path{fields.Replicas}
	if !fields.Owns(live, fields.Replicas) || !fields.HandOver(live, paths) {
		t.Fatal("nothing was handed over")
	}
	if fields.Owns(live, fields.Replicas) || fields.HandOver(live, paths) {
		t.Error("the field is still ours")
	}
	checkOwners(t, live, owners{us: `{"f:spec":{"f:paused":{}}}`, "fitout-handover Apply": `{"f:spec":{"f:replicas":{}}}`})
}

func TestAdoptTakesFromToolsNotPeople(t *testing.T) {
	for who, taken := range map[string]bool{
		"kubectl-client-side-apply Update": true, "kubectl Apply": true, "helm Update": true, "helm Apply": true, "kubecfg Update": true, "kapp Update": true,
		"kubectl Update": false, "kubectl Apply scale": false, "kubectl-edit Update": false, "kubectl-set Update": false,
		"helm Update status": false, "kube-controller-manager Update": false,
	} {
		t.Run(who, func(t *testing.T) {
			want := owners{us: `{"f:a":{}}`, who: `{"f:b":{}}`}
			live := want.on(parse(t, "apiVersion: v1, metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: copy}}"))
			fields.Adopt(live)
			if taken {
				want = owners{us: `{"f:a":{},"f:b":{}}`}
			}
			checkOwners(t, live, want)
			if copies := live.GetAnnotations(); len(copies) > 0 {
				t.Errorf("%v stays", copies)
			}
		})
	}
}

func TestMend(t *testing.T) {
	const set = `{"f:a":{}}`
	live := owners{us: set, "person Update": set, "fitout Update": set, "before-first-apply Update": set}.on(parse(t, "apiVersion: v2"))
	fields.Mend(live, func(apiVersion string) bool { return apiVersion == "v2" })
	checkOwners(t, live, owners{us: set, "person Update": set})
	for _, e := range live.GetManagedFields() {
		if e.APIVersion != "v2" {
			t.Errorf("%s still names %s, which is not served", e.Manager, e.APIVersion)
		}
	}
}

func TestOverruled(t *testing.T) {
	managers := func(o owners) fields.Managers { return o.on(parse(t, "")).GetManagedFields() }
	before := managers(owners{us: `{"f:old":{}}`, "gone Update": `{"f:a":{}}`, "less Update": `{"f:b":{},"f:c":{}}`, "same Update": `{"f:d":{}}`})
	after := managers(owners{us: `{"f:a":{},"f:b":{}}`, "less Update": `{"f:c":{}}`, "same Update": `{"f:d":{}}`})
	if got, want := before.Overruled(after), []string{"gone", "less"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSimulate(t *testing.T) {
	const kind = "apiVersion: v1, kind: ConfigMap, "
	live := owners{us: `{"f:data":{"f:dropped":{}}}`, "person Update": `{"f:data":{".":{},"f:added":{},"f:edited":{}}}`}.
		on(parse(t, kind+"data: {dropped: a, edited: b, added: c}"))
	got, err := fields.Simulate(managedfields.NewDeducedTypeConverter(), live, parse(t, kind+"data: {edited: declared}"))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string]any{"edited": "declared", "added": "c"}, got.Object["data"]); diff != "" {
		t.Errorf("data (-want +got):\n%s", diff)
	}
}

func TestChanged(t *testing.T) {
	for _, tt := range []struct{ before, after, want string }{
		{"a: {b: 1}", "a: {b: 1}", ""},
		{"z: 1, m: 1, same: 1", "z: 2, a: 1, same: 1", "a m z"},
		{"labels: {a.b/c: one}", "labels: {a.b/c: two}", `labels["a.b/c"]`},
		{"env: [{name: a, value: 1}, {name: b}]", "env: [{name: b}, {name: a, value: 2}]", "env[name=a].value"},
		{"env: [{name: a}, {name: b}]", "env: [{name: b}, {name: a}]", "env"},
		{"args: [a]", "args: [b]", "args"},
	} {
		if got := strings.Join(fields.Changed(parse(t, tt.before), parse(t, tt.after)), " "); got != tt.want {
			t.Errorf("%s to %s: got %q, want %q", tt.before, tt.after, got, tt.want)
		}
	}
}

func TestClearWay(t *testing.T) {
	const deployment, service = "apiVersion: apps/v1, kind: Deployment, spec: ", "apiVersion: v1, kind: Service, spec: "
	pod := func(spec string) string { return deployment + "{template: {spec: {" + spec + "}}}" }
	container := func(text string) string { return pod("containers: [{name: c, " + text + "}]") }
	for _, tt := range []struct{ name, live, body, want string }{
		{
			"a variable's source",
			container("env: [{name: A, valueFrom: {secretKeyRef: {name: s}}}, {name: THEIRS, value: b}]"),
			container("env: [{name: A, value: a}]"),
			container("env: [{name: A, value: a}, {name: THEIRS, value: b}]"),
		},
		{
			"a probe's handler",
			container("livenessProbe: {exec: {}, periodSeconds: 1}"),
			container("livenessProbe: {tcpSocket: {port: 1}}"),
			container("livenessProbe: {tcpSocket: {port: 1}, periodSeconds: 1}"),
		},
		{
			"a volume's source",
			pod("volumes: [{name: v, emptyDir: {}}]"), pod("volumes: [{name: v, secret: {}}]"), pod("volumes: [{name: v, secret: {}}]"),
		},
		{
			"a strategy's defaults",
			deployment + "{strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1}}}",
			deployment + "{strategy: {type: Recreate}}",
			deployment + "{strategy: {type: Recreate}}",
		},
		{
			"a port's number",
			service + "{ports: [{name: http, port: 8080, protocol: UDP, nodePort: 30000}]}",
			service + "{ports: [{name: http, port: 80}]}",
			service + "{ports: [{name: http, port: 80, protocol: TCP, nodePort: 30000}]}",
		},
		{
			"nothing that apply can merge",
			container("env: [{name: A, value: live}], ports: [{containerPort: 1}]"),
			container("env: [{name: A, value: a}], ports: [{containerPort: 2}]"),
			container("env: [{name: A, value: live}], ports: [{containerPort: 1}]"),
		},
	} {
		live := parse(t, tt.live)
		fields.ClearWay(live, parse(t, tt.body))
		if diff := cmp.Diff(parse(t, tt.want), live); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tt.name, diff)
		}
	}
}
