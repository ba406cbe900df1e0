package object_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fitout-dev/fitout/internal/object"
)

func TestIDOf(t *testing.T) {
	for _, tt := range []struct {
		fields string
		kind   schema.GroupKind
		want   string
	}{
		{"apiVersion: apps/v1, kind: Deployment, metadata: {name: a, namespace: ns}", object.Deployment, "Deployment ns/a"},
		{"apiVersion: v1, kind: Namespace, metadata: {name: a}", object.Namespace, "Namespace a"},
	} {
		if id := object.IDOf(parse(t, tt.fields)); id.String() != tt.want || id.GroupKind() != tt.kind {
			t.Errorf("got %#v, want %s of kind %s", id, tt.want, tt.kind)
		}
	}
}

func TestCompare(t *testing.T) {
	ascending := []object.ID{
		{Kind: "A", Group: "a", Namespace: "a", Name: "y"},
		{Kind: "A", Group: "a", Namespace: "a", Name: "z"},
		{Kind: "A", Group: "a", Namespace: "z", Name: "a"},
		{Kind: "A", Group: "z", Namespace: "a", Name: "a"},
		{Kind: "Z", Group: "a", Namespace: "a", Name: "a"},
	}
	for i, a := range ascending[:len(ascending)-1] {
		if b := ascending[i+1]; a.Compare(b) >= 0 || b.Compare(a) <= 0 {
			t.Errorf("%#v is not before %#v", a, b)
		}
	}
}

func TestBuiltIn(t *testing.T) {
	for group, want := range map[string]bool{
		"": true, "apps": true, "networking.k8s.io": true, "rbac.authorization.k8s.io": true,
		"gateway.networking.k8s.io": false, "snapshot.storage.k8s.io": false, "example.com": false,
	} {
		if got := object.BuiltIn(group); got != want {
			t.Errorf("BuiltIn(%q) = %t", group, got)
		}
	}
}
