package object

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Map returns the map at path, not a copy, or nil if there is none.
func Map(m map[string]any, path ...string) map[string]any {
	for _, key := range path {
		m, _ = m[key].(map[string]any)
	}
	return m
}

// Maps returns the maps in the list at path, not copies.
func Maps(m map[string]any, path ...string) []map[string]any {
	list, _ := at(m, path).([]any)
	var items []map[string]any
	for _, item := range list {
		if item, ok := item.(map[string]any); ok {
			items = append(items, item)
		}
	}
	return items
}

// String returns the string at path, or "" if there is none.
func String(m map[string]any, path ...string) string {
	s, _ := at(m, path).(string)
	return s
}

// Int returns the integer at path, or 0 if there is none.
func Int(m map[string]any, path ...string) int64 {
	n, _ := at(m, path).(int64)
	return n
}

// Bool returns the boolean at path, or false if there is none.
func Bool(m map[string]any, path ...string) bool {
	b, _ := at(m, path).(bool)
	return b
}

func at(m map[string]any, path []string) any {
	last := len(path) - 1
	return Map(m, path[:last]...)[path[last]]
}

// PodTemplate returns the metadata and spec of the pods that u makes, not a
// copy, or nil for a kind that makes none. A Pod is its own template.
func PodTemplate(u *unstructured.Unstructured) map[string]any {
	switch u.GroupVersionKind().GroupKind() {
	case Pod:
		return u.Object
	case Deployment, DaemonSet, StatefulSet, ReplicaSet, ReplicationController, Job:
		return Map(u.Object, "spec", "template")
	case CronJob:
		return Map(u.Object, "spec", "jobTemplate", "spec", "template")
	}
	return nil
}

// Containers returns a pod template's init containers and containers.
func Containers(template map[string]any) []map[string]any {
	return slices.Concat(Maps(template, "spec", "initContainers"), Maps(template, "spec", "containers"))
}

// Uses returns the ConfigMaps, Secrets and ServiceAccount whose content a pod
// of this template is started with, sorted. Image pull secrets are left out:
// a running pod has no more use for them.
func Uses(template map[string]any, namespace string) []ID {
	var ids []ID
	add := func(kind, name string) {
		if name != "" {
			ids = append(ids, ID{Kind: kind, Namespace: namespace, Name: name})
		}
	}
	spec := Map(template, "spec")
	switch {
	case String(spec, "serviceAccountName") != "":
		add(ServiceAccount.Kind, String(spec, "serviceAccountName"))
	case String(spec, "serviceAccount") != "":
		add(ServiceAccount.Kind, String(spec, "serviceAccount"))
	default:
		add(ServiceAccount.Kind, "default")
	}
	for _, volume := range Maps(spec, "volumes") {
		add(ConfigMap.Kind, String(volume, "configMap", "name"))
		add(Secret.Kind, String(volume, "secret", "secretName"))
		for _, source := range Maps(volume, "projected", "sources") {
			add(ConfigMap.Kind, String(source, "configMap", "name"))
			add(Secret.Kind, String(source, "secret", "name"))
		}
	}
	for _, container := range Containers(template) {
		for _, env := range Maps(container, "env") {
			add(ConfigMap.Kind, String(env, "valueFrom", "configMapKeyRef", "name"))
			add(Secret.Kind, String(env, "valueFrom", "secretKeyRef", "name"))
		}
		for _, from := range Maps(container, "envFrom") {
			add(ConfigMap.Kind, String(from, "configMapRef", "name"))
			add(Secret.Kind, String(from, "secretRef", "name"))
		}
	}
	slices.SortFunc(ids, ID.Compare)
	return slices.Compact(ids)
}

// IsConfig reports whether a kind is one of those that [Uses] returns.
func IsConfig(kind schema.GroupKind) bool {
	return kind == ConfigMap || kind == Secret || kind == ServiceAccount
}

// ConfigContent returns the fields of a ConfigMap, Secret or ServiceAccount
// that reach a pod, leaving out empty ones as the server does.
func ConfigContent(u *unstructured.Unstructured) map[string]any {
	content := make(map[string]any)
	for _, key := range []string{"data", "binaryData", "imagePullSecrets", "automountServiceAccountToken"} {
		if _, isBool := u.Object[key].(bool); isBool || len(Map(u.Object, key))+len(Maps(u.Object, key)) > 0 {
			content[key] = u.Object[key]
		}
	}
	return content
}
