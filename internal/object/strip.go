package object

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// DropServerFields removes what the API server and controllers write about an
// object, as opposed to its content.
func DropServerFields(u *unstructured.Unstructured) {
	delete(u.Object, "status")
	metadata := Map(u.Object, "metadata")
	for _, key := range []string{
		"creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp", "generation",
		"managedFields", "resourceVersion", "selfLink", "uid",
	} {
		delete(metadata, key)
	}
}

// DropCopies removes the annotations in which deploy tools keep a copy of the
// object that they applied. For a Secret, they hold its values.
func DropCopies(u *unstructured.Unstructured) {
	annotations := Map(u.Object, "metadata", "annotations")
	for _, key := range []string{
		"kubectl.kubernetes.io/last-applied-configuration",
		"kubecfg.ksonnet.io/last-applied-configuration",
		"kapp.k14s.io/original",
		"kapp.k14s.io/original-diff",
	} {
		delete(annotations, key)
	}
	if len(annotations) == 0 {
		delete(Map(u.Object, "metadata"), "annotations")
	}
}
