package object_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fitout-dev/fitout/internal/object"
)

func TestAccessors(t *testing.T) {
	m := parse(t, "a: {s: text, i: 1, b: true, list: [{k: v}, 2, null]}").Object
	read := func(s, i, b, list string) []any {
		return []any{object.String(m, "a", s), object.Int(m, "a", i), object.Bool(m, "a", b), object.Maps(m, "a", list)}
	}
	if diff := cmp.Diff([]any{"text", int64(1), true, []map[string]any{{"k": "v"}}}, read("s", "i", "b", "list")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	zero := []any{"", int64(0), false, []map[string]any(nil)}
	for name, got := range map[string][]any{"missing": read("x", "x", "x", "x"), "another type": read("i", "b", "list", "s")} {
		if diff := cmp.Diff(zero, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
	if got := object.Map(m, "a", "s", "deeper"); got != nil {
		t.Errorf("got %v below a string", got)
	}
}

func TestPodTemplate(t *testing.T) {
	const spec = "spec: {containers: [{name: main}], initContainers: [{name: init}]}"
	both := []map[string]any{{"name": "init"}, {"name": "main"}}
	for fields, want := range map[string][]map[string]any{
		"apiVersion: v1, kind: Pod, " + spec:                                                           both,
		"apiVersion: apps/v1, kind: StatefulSet, spec: {template: {" + spec + "}}":                     both,
		"apiVersion: batch/v1, kind: CronJob, spec: {jobTemplate: {spec: {template: {" + spec + "}}}}": both,
		"apiVersion: example.com/v1, kind: Deployment, spec: {template: {" + spec + "}}":               nil,
	} {
		if diff := cmp.Diff(want, object.Containers(object.PodTemplate(parse(t, fields)))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", fields, diff)
		}
	}
}

func TestUses(t *testing.T) {
	for spec, want := range map[string][]string{
		"imagePullSecrets: [{name: pull}]":             {"ServiceAccount ns/default"},
		"serviceAccount: old":                          {"ServiceAccount ns/old"},
		"serviceAccount: old, serviceAccountName: new": {"ServiceAccount ns/new"},
		`volumes: [{configMap: {name: d}}, {secret: {secretName: d}}, {projected: {sources: [{configMap: {name: c}}, {secret: {name: c}}]}}],
		 initContainers: [{envFrom: [{configMapRef: {name: b}}, {secretRef: {name: b}}, {secretRef: {name: d}}]}],
		 containers: [{env: [{valueFrom: {configMapKeyRef: {name: a}}}, {valueFrom: {secretKeyRef: {name: a}}}, {value: v}]}]`: {
			"ConfigMap ns/a", "ConfigMap ns/b", "ConfigMap ns/c", "ConfigMap ns/d",
			"Secret ns/a", "Secret ns/b", "Secret ns/c", "Secret ns/d", "ServiceAccount ns/default",
		},
	} {
		var got []string
		for _, id := range object.Uses(parse(t, "spec: {"+spec+"}").Object, "ns") {
			got = append(got, id.String())
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", spec, diff)
		}
	}
}
