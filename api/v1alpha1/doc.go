// Package v1alpha1 holds the record that fitout keeps of each add-on, and the
// names of the labels, annotations and conditions that it reads and writes.
//
// +kubebuilder:object:generate=true
// +groupName=fitout.dev
package v1alpha1

import (
	_ "embed"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of this package's types.
var GroupVersion = schema.GroupVersion{Group: "fitout.dev", Version: "v1alpha1"}

// CRD is the CustomResourceDefinition of [InstalledAddon], as YAML.
//
//go:embed fitout.dev_installedaddons.yaml
var CRD string
