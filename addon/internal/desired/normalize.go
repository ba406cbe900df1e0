package desired

import (
	"encoding/base64"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/object"
)

// normalize rewrites the spellings that server-side apply handles badly. It
// also removes what an object dumped from a cluster carries along.
func normalize(u *unstructured.Unstructured) {
	object.DropServerFields(u)
	object.DropCopies(u)
	delete(object.Map(u.Object, "metadata", "labels"), v1alpha1.LabelAddon)
	delete(object.Map(u.Object, "metadata", "labels"), v1alpha1.LabelStateNamespace)
	dropEmptyMetadata(u.Object)
	if template := object.PodTemplate(u); template != nil {
		delete(object.Map(template, "metadata", "annotations"), v1alpha1.AnnotationConfigHash)
		dropEmptyMetadata(template)
	}

	switch u.GroupVersionKind().GroupKind() {
	case object.Secret:
		// The server stores stringData as data but records the owner of
		// stringData, so edits would go unseen and dropped keys would stay.
		plain := object.Map(u.Object, "stringData")
		for key := range plain {
			ensure(u.Object, "data")[key] = base64.StdEncoding.EncodeToString([]byte(object.String(plain, key)))
		}
		delete(u.Object, "stringData")
	case object.ClusterRole:
		if u.Object["aggregationRule"] != nil {
			delete(u.Object, "rules") // a controller writes them, and each apply would wipe them
		}
	}
	for _, client := range clientConfigs(u) {
		if client["caBundle"] == nil || client["caBundle"] == "" {
			delete(client, "caBundle") // a placeholder for an injector
		}
	}
}

// dropEmptyMetadata removes empty maps and nulls from an object's metadata. An
// applied "annotations: {}" is owned as a whole, and the next controller to add
// an annotation would look like drift.
func dropEmptyMetadata(m map[string]any) {
	metadata := object.Map(m, "metadata")
	for key, value := range metadata {
		if inner, isMap := value.(map[string]any); value == nil || isMap && len(inner) == 0 {
			delete(metadata, key)
		}
	}
	if len(metadata) == 0 {
		delete(m, "metadata")
	}
}

// clientConfigs returns the parts of u that tell the API server whom to call:
// each has a service and a caBundle. Some may be nil.
func clientConfigs(u *unstructured.Unstructured) []map[string]any {
	var configs []map[string]any
	switch u.GroupVersionKind().GroupKind() {
	case object.MutatingWebhooks, object.ValidatingWebhooks:
		for _, webhook := range object.Maps(u.Object, "webhooks") {
			configs = append(configs, object.Map(webhook, "clientConfig"))
		}
	case object.CRD:
		configs = append(configs, object.Map(u.Object, "spec", "conversion", "webhook", "clientConfig"))
	case object.APIService:
		configs = append(configs, object.Map(u.Object, "spec"))
	}
	return configs
}
