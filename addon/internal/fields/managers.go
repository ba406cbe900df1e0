// Package fields reasons about who owns which fields of an object, and works
// out what must happen to an object before a server-side apply can do the
// right thing to it. It is pure.
package fields

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

const (
	// handoverManager holds the fields that we stopped applying but that must
	// keep their value, until their new manager first writes them.
	handoverManager = "fitout-handover"
	// firstApplyManager is the server's name for whoever wrote an object while
	// it had no managedFields.
	firstApplyManager = "before-first-apply"
)

// Managers is an object's metadata.managedFields.
type Managers []metav1.ManagedFieldsEntry

// IsOurs reports whether e records the engine's applies.
func IsOurs(e metav1.ManagedFieldsEntry) bool {
	return e.Manager == v1alpha1.FieldManager && e.Operation == metav1.ManagedFieldsOperationApply && e.Subresource == ""
}

// isDeployTool reports whether e records a tool that installs manifests, as
// opposed to a person's edit or a controller's.
func isDeployTool(e metav1.ManagedFieldsEntry) bool {
	switch e.Manager {
	case "kubectl": // as an update, it is an old kubectl's edit or a scale
		return e.Operation == metav1.ManagedFieldsOperationApply && e.Subresource == ""
	case "kubectl-client-side-apply", "kubectl-last-applied", "helm", "kubecfg", "kapp":
		return e.Subresource == ""
	}
	return false
}

// isLeftover reports whether e is a by-product of the engine's own writes. It
// shares our fields, which would then outlive their removal from the source.
func isLeftover(e metav1.ManagedFieldsEntry) bool {
	return e.Manager == firstApplyManager ||
		e.Manager == v1alpha1.FieldManager && e.Operation == metav1.ManagedFieldsOperationUpdate
}

// Tidy returns m without the by-products of the engine's own writes, and
// whether there were any. Their fields stay on the object: some may be a
// person's additions, so they are not taken over.
func (m Managers) Tidy() (Managers, bool) {
	if !slices.ContainsFunc(m, isLeftover) {
		return m, false
	}
	return slices.DeleteFunc(slices.Clone(m), isLeftover), true
}

// Ours returns the fields that the engine applied and still owns.
func (m Managers) Ours() *fieldpath.Set { return m.union(IsOurs) }

// Overruled returns the other managers that own fewer fields in after.
func (m Managers) Overruled(after Managers) []string {
	var names []string
	for _, e := range m {
		same := func(a metav1.ManagedFieldsEntry) bool { return a.Manager == e.Manager }
		if !IsOurs(e) && !setOf(e).Difference(after.union(same)).Empty() {
			names = append(names, e.Manager)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (m Managers) union(match func(metav1.ManagedFieldsEntry) bool) *fieldpath.Set {
	union := fieldpath.NewSet()
	for _, e := range m {
		if match(e) {
			union = union.Union(setOf(e))
		}
	}
	return union
}

func (m Managers) withOurs(apiVersion string, set *fieldpath.Set) Managers {
	return m.with(v1alpha1.FieldManager, apiVersion, set)
}

// with returns m with the fields of the applier named manager set to set.
func (m Managers) with(manager, apiVersion string, set *fieldpath.Set) Managers {
	raw, err := set.ToJSON()
	if err != nil {
		panic(fmt.Sprintf("encoding a field set that was decoded from JSON: %v", err))
	}
	rest := slices.DeleteFunc(slices.Clone(m), func(e metav1.ManagedFieldsEntry) bool {
		return e.Manager == manager && e.Operation == metav1.ManagedFieldsOperationApply
	})
	return append(rest, metav1.ManagedFieldsEntry{
		Manager:    manager,
		Operation:  metav1.ManagedFieldsOperationApply,
		APIVersion: apiVersion,
		FieldsType: "FieldsV1",
		FieldsV1:   metav1.NewFieldsV1(string(raw)),
	})
}

// setOf decodes an entry. Like the server, it takes a damaged one to own nothing.
func setOf(e metav1.ManagedFieldsEntry) *fieldpath.Set {
	set := fieldpath.NewSet()
	if e.FieldsV1 == nil || set.FromJSON(e.FieldsV1.GetRawReader()) != nil {
		return fieldpath.NewSet()
	}
	return set
}
