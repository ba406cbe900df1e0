package desired

import (
	"encoding/base64"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/object"
)

// controllersAnnotations are bookkeeping that their controllers keep up to date.
var controllersAnnotations = []string{
	"deployment.kubernetes.io/revision",
	"deprecated.daemonset.template.generation",
	"pv.kubernetes.io/bind-completed",
	"pv.kubernetes.io/bound-by-controller",
}

// normalize rewrites the spellings that server-side apply handles badly. It
// also removes what an object dumped from a cluster carries along.
func normalize(u *unstructured.Unstructured) {
	object.DropServerFields(u)
	object.DropCopies(u)
	delete(object.Map(u.Object, "metadata", "labels"), v1alpha1.LabelAddon)
	delete(object.Map(u.Object, "metadata", "labels"), v1alpha1.LabelStateNamespace)
	for _, key := range controllersAnnotations {
		delete(object.Map(u.Object, "metadata", "annotations"), key)
	}
	dropEmptyMetadata(u.Object)
	if template := object.PodTemplate(u); template != nil {
		delete(object.Map(template, "metadata", "annotations"), v1alpha1.AnnotationConfigHash)
		dropEmptyMetadata(template)
	}

	kind := u.GroupVersionKind().GroupKind()
	switch kind {
	case object.Secret, object.ConfigMap:
		normalizeData(u)
	case object.ClusterRole:
		if u.Object["aggregationRule"] != nil {
			delete(u.Object, "rules") // a controller writes them, and each apply would wipe them
		}
	}
	for _, client := range clientConfigs(u) {
		// Manifests hold the place for an injector with nothing, or with a newline.
		if bundle := client["caBundle"]; bundle == nil || bundle == "" || bundle == "Cg==" {
			delete(client, "caBundle")
		}
	}
	if object.BuiltIn(kind.Group) { // a custom kind may give null a meaning
		dropNulls(u.Object)
	}
}

func normalizeData(u *unstructured.Unstructured) {
	if u.GetKind() == object.Secret.Kind {
		// The server stores stringData as data but records the owner of
		// stringData, so edits would go unseen and dropped keys would stay.
		plain := object.Map(u.Object, "stringData")
		for key := range plain {
			ensure(u.Object, "data")[key] = base64.StdEncoding.EncodeToString([]byte(object.String(plain, key)))
		}
		delete(u.Object, "stringData")
	}
	for _, field := range []string{"data", "binaryData"} {
		data := object.Map(u.Object, field)
		for key, value := range data {
			if value == nil {
				data[key] = "" // the key is wanted, even with nothing in it
			}
		}
		if data != nil && len(data) == 0 {
			delete(u.Object, field) // it is there for a controller to fill
		}
	}
}

// dropNulls removes the fields that templates leave without a value. Applied, a
// null is owned like any value, and resets what others have put there.
func dropNulls(node any) {
	switch node := node.(type) {
	case map[string]any:
		for key, value := range node {
			switch {
			case value == nil:
				delete(node, key)
			case key == "openAPIV3Schema": // its defaults are custom resources' values
			case key == "matchLabels" || key == "selector" || key == "nodeSelector": // without a term it would match more
			default:
				dropNulls(value)
			}
		}
	case []any:
		for _, item := range node {
			dropNulls(item)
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
