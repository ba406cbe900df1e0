package fields

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/fitout-dev/fitout/internal/object"
)

// Adopt makes the fields that other deploy tools set on live ours, so that the
// next apply removes those that we do not declare. It also removes the tools'
// copies of the object, which for a Secret are plaintext.
func Adopt(live *unstructured.Unstructured) {
	object.DropCopies(live)
	managers := Managers(live.GetManagedFields())
	theirs := managers.union(isDeployTool)
	if theirs.Empty() {
		return
	}
	if live.GroupVersionKind().GroupKind() == object.Secret {
		// Whoever applies stringData is its owner on record, but it is stored as data.
		for key := range theirs.WithPrefix(fieldpath.FieldNameElement("stringData")).All() {
			theirs.Insert(append(fieldpath.MakePathOrDie("data"), key...))
		}
	}
	ours := managers.Ours().Union(theirs)
	live.SetManagedFields(slices.DeleteFunc(managers, isDeployTool).withOurs(live.GetAPIVersion(), ours))
}

// Regain gives us back the fields that we owned before someone erased live's
// managedFields.
func Regain(live *unstructured.Unstructured, owned *fieldpath.Set) {
	managers := Managers(live.GetManagedFields())
	live.SetManagedFields(managers.withOurs(live.GetAPIVersion(), managers.Ours().Union(owned)))
}

// Mend clears live's managedFields of our own by-products and of API versions
// that are not served. The server fails every apply while one is named.
func Mend(live *unstructured.Unstructured, served func(apiVersion string) bool) {
	managers, changed := Managers(live.GetManagedFields()).Tidy()
	for i, e := range managers {
		if e.APIVersion != live.GetAPIVersion() && !served(e.APIVersion) {
			managers[i].APIVersion, changed = live.GetAPIVersion(), true
		}
	}
	if changed {
		live.SetManagedFields(managers)
	}
}
