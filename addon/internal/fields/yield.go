package fields

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// Yield edits body so that applying it leaves the fields at paths as they are
// in live. A field that only others own is left out. One that we still own, or
// that lies inside a list or map with a single owner, gets its live value,
// because leaving it out would remove it. Yield reports whether it copied any.
func Yield(body, live *unstructured.Unstructured, paths []Path) (copied bool) {
	managers := Managers(live.GetManagedFields())
	ours := managers.Ours()
	others := managers.union(func(e metav1.ManagedFieldsEntry) bool { return !IsOurs(e) })
	for _, path := range paths {
		switch {
		case path.item().get(live.Object) == nil:
			// A new list item starts out as declared, like a new object.
		case path.within(ours).Empty() && !path.within(others).Empty():
			path.Remove(body)
		case path.within(ours).Empty() && path.get(body.Object) == nil && !path.insideAny(ours.Union(others)):
			// Neither declared nor owned: the apply does not touch it.
		default:
			path.put(body.Object, runtime.DeepCopyJSONValue(path.get(live.Object)))
			copied = true
		}
	}
	return copied
}

// HandOver moves the fields at paths from us to a placeholder in live's
// managedFields, and reports whether we owned any. After that, an apply
// without them does not reset them.
func HandOver(live *unstructured.Unstructured, paths []Path) bool {
	managers := Managers(live.GetManagedFields())
	ours := managers.Ours()
	given := managers.union(func(e metav1.ManagedFieldsEntry) bool { return e.Manager == handoverManager })
	for _, path := range paths {
		given = given.Union(path.within(ours))
	}
	if ours.Intersection(given).Empty() {
		return false
	}
	version := live.GetAPIVersion()
	live.SetManagedFields(managers.withOurs(version, ours.Difference(given)).with(handoverManager, version, given))
	return true
}

// Owns reports whether the engine owns the field at path.
func Owns(live *unstructured.Unstructured, path Path) bool {
	return !path.within(Managers(live.GetManagedFields()).Ours()).Empty()
}
