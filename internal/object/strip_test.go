package object_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fitout-dev/fitout/internal/object"
)

func TestDrop(t *testing.T) {
	for _, tt := range []struct {
		name     string
		drop     func(*unstructured.Unstructured)
		in, want string
	}{
		{
			"the server's fields", object.DropServerFields,
			`status: {phase: Active}, metadata: {name: a, uid: u, resourceVersion: "1", generation: 1, creationTimestamp: null,
			  deletionTimestamp: t, deletionGracePeriodSeconds: 0, selfLink: l, managedFields: []}`,
			"metadata: {name: a}",
		},
		{
			"not content of the same name", object.DropServerFields,
			"data: {status: a, uid: b}, metadata: {finalizers: [f], labels: {uid: c}}",
			"data: {status: a, uid: b}, metadata: {finalizers: [f], labels: {uid: c}}",
		},
		{
			"copies, and the map that held them", object.DropCopies,
			`metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: a, kubecfg.ksonnet.io/last-applied-configuration: b,
			  kapp.k14s.io/original: c, kapp.k14s.io/original-diff: d}}`,
			"metadata: {}",
		},
		{
			"no other annotation", object.DropCopies,
			"metadata: {annotations: {kapp.k14s.io/original: a, note: b}}",
			"metadata: {annotations: {note: b}}",
		},
	} {
		got := parse(t, tt.in)
		tt.drop(got)
		if diff := cmp.Diff(parse(t, tt.want), got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tt.name, diff)
		}
	}
}

func TestIsConfig(t *testing.T) {
	for kind, want := range map[schema.GroupKind]bool{
		object.ConfigMap: true, object.Secret: true, object.ServiceAccount: true,
		object.Service: false, {Group: "example.com", Kind: "Secret"}: false,
	} {
		if got := object.IsConfig(kind); got != want {
			t.Errorf("%s: got %t", kind, got)
		}
	}
}

func TestConfigContent(t *testing.T) {
	for in, want := range map[string]string{
		"metadata: {labels: {a: b}}, immutable: true, data: {a: b}, binaryData: {c: ZA==}": "data: {a: b}, binaryData: {c: ZA==}",
		"data: {}, binaryData: null, imagePullSecrets: []":                                 "",
		"imagePullSecrets: [{name: a}], secrets: [{name: b}]":                              "imagePullSecrets: [{name: a}]",
		"automountServiceAccountToken: false":                                              "automountServiceAccountToken: false",
	} {
		if diff := cmp.Diff(parse(t, want).Object, object.ConfigContent(parse(t, in))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", in, diff)
		}
	}
}
