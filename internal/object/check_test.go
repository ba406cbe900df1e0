package object_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/fitout-dev/fitout/internal/object"
)

// parse reads the inside of a YAML flow map.
func parse(t *testing.T, fields string) *unstructured.Unstructured {
	t.Helper()
	var m map[string]any
	if err := yaml.Unmarshal([]byte("{"+fields+"}"), &m); err != nil {
		t.Fatal(err)
	}
	return &unstructured.Unstructured{Object: m}
}

func TestUniqueChecksEachObject(t *testing.T) {
	const (
		configMap = "apiVersion: v1, kind: ConfigMap, "
		secret    = "apiVersion: v1, kind: Secret, metadata: {name: a}, "
		service   = "apiVersion: v1, kind: Service, metadata: {name: a}, "
		pod       = "apiVersion: v1, kind: Pod, metadata: {name: a}, "
		cronJob   = "apiVersion: batch/v1, kind: CronJob, metadata: {name: a}, "
	)
	for _, tt := range []struct{ name, fields, want string }{
		{"plain", configMap + "metadata: {name: a, namespace: null, labels: null}", ""},
		{"RBAC name", "apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: 'system:A'}", ""},
		{"no kind", "apiVersion: v1, metadata: {name: a}", "an object needs an apiVersion and a kind"},
		{"numeric apiVersion", "apiVersion: 1, kind: K", "an object needs an apiVersion and a kind"},
		{"long apiVersion", "apiVersion: a/b/c, kind: K", `K has the apiVersion "a/b/c"`},
		{"no version", "apiVersion: apps/, kind: K", `K has the apiVersion "apps/"`},
		{"no metadata", configMap, "ConfigMap has no name"},
		{"generateName", configMap + "metadata: {generateName: a-}", "ConfigMap has only a generateName"},
		{"numeric name", configMap + "metadata: {name: 1}", "ConfigMap: metadata.name is not a string"},
		{"boolean namespace", configMap + "metadata: {name: a, namespace: no}", "ConfigMap: metadata.namespace is not a string"},
		{"slash", configMap + "metadata: {name: a/b}", `ConfigMap: metadata.name "a/b" may not contain '/'`},
		{"dots", configMap + "metadata: {name: a, namespace: ..}", `ConfigMap: metadata.namespace ".." may not be '..'`},
		{"numeric label", configMap + "metadata: {name: a, namespace: ns, labels: {v: 1}}", `ConfigMap ns/a: metadata.labels["v"] is not a string`},
		{"null annotation", configMap + "metadata: {name: a, annotations: {v: null}}", `ConfigMap a: metadata.annotations["v"] has no value`},
		{"labels as a list", configMap + "metadata: {name: a, labels: [v]}", "ConfigMap a: metadata.labels is not a map"},

		{"Secret", secret + `data: {a: aGk=, b: null, wrapped: "aG\nk="}, stringData: {c: hunter2, d: null}`, ""},
		{"not base64", secret + "data: {k: hunter2}", `Secret a: data["k"] is not base64`},
		{"list in a Secret", secret + "stringData: {k: [hunter2]}", `Secret a: stringData["k"] is not a string`},
		{"data as a string", secret + "data: hunter2", "Secret a: data is not a map"},
		{"another group's Secret", "apiVersion: example.com/v1, kind: Secret, metadata: {name: a}, data: {k: 1}", ""},

		{"one port, two protocols", service + "spec: {ports: [{port: 53}, {port: 53, protocol: UDP}]}", ""},
		{"repeated port", service + "spec: {ports: [{port: 53}, {port: 53, protocol: TCP}]}", "Service a: the port 53/TCP is listed twice"},
		{"one variable, two containers", pod + "spec: {containers: [{env: [{name: A}]}, {env: [{name: A}]}]}", ""},
		{
			"repeated variable", pod + "spec: {initContainers: [{name: c, env: [{name: A, value: hunter2}, {name: A}]}]}",
			`Pod a: container "c": the variable "A" is set twice`,
		},
		{
			"repeated container port",
			cronJob + "spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: c, ports: [{containerPort: 1}, {containerPort: 1}]}]}}}}}",
			`CronJob a: container "c": the port 1/TCP is listed twice`,
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got, err := object.Unique([]object.Object{{Unstructured: parse(t, tt.fields), Origin: "f:1"}})
			switch {
			case tt.want == "":
				if err != nil || len(got) != 1 {
					t.Errorf("got %d objects, %v", len(got), err)
				}
			case err == nil || !strings.HasPrefix(err.Error(), "f:1: "+tt.want):
				t.Errorf("got error %v\nwant one that starts with f:1: %s", err, tt.want)
			case strings.Contains(err.Error(), "hunter2"):
				t.Errorf("the error quotes a value: %v", err)
			}
		})
	}
}

func TestUniqueRepeats(t *testing.T) {
	at := func(origin, apiVersion, metadata string) object.Object {
		return object.Object{Unstructured: parse(t, "kind: K, apiVersion: "+apiVersion+", metadata: "+metadata), Origin: origin}
	}
	unique, err := object.Unique([]object.Object{
		at("first", "a/v1", "{name: z}"),
		at("other name", "a/v1", "{name: b}"),
		at("repeat", "a/v1", "{name: z}"),
		at("other group", "b/v1", "{name: z}"),
		at("other namespace", "a/v1", "{name: z, namespace: ns}"),
	})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, o := range unique {
		got = append(got, o.Origin)
	}
	if diff := cmp.Diff([]string{"first", "other name", "other group", "other namespace"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}

	for want, objects := range map[string][]object.Object{
		"f:2: K z: already declared differently at f:1": {at("f:1", "a/v1", "{name: z}"), at("f:2", "a/v2", "{name: z}")},
		"K z: declared twice, differently":              {at("", "a/v1", "{name: z}"), at("", "a/v1", "{name: z, labels: {}}")},
		"50001 objects are more than the limit":         make([]object.Object, object.MaxObjects+1),
	} {
		if _, err := object.Unique(objects); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got error %v\nwant one that starts with %s", err, want)
		}
	}
}
