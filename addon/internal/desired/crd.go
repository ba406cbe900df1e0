package desired

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fitout-dev/fitout/internal/object"
)

// A CRD is a kind that the add-on defines itself.
type CRD struct {
	ID         object.ID
	Plural     string
	Namespaced bool
	// schemas has the served versions. Each is parsed on first use, and is nil
	// if that fails, which the server then reports under the CRD's own name.
	schemas map[string]func() *structural.Structural
}

func findCRDs(objects []object.Object) map[schema.GroupKind]*CRD {
	crds := make(map[schema.GroupKind]*CRD)
	for _, o := range objects {
		if o.GroupVersionKind().GroupKind() != object.CRD {
			continue
		}
		spec := object.Map(o.Object, "spec")
		crd := &CRD{
			ID:         object.NewID(object.CRD, "", o.GetName()),
			Plural:     object.String(spec, "names", "plural"),
			Namespaced: object.String(spec, "scope") == "Namespaced",
			schemas:    make(map[string]func() *structural.Structural),
		}
		for _, version := range object.Maps(spec, "versions") {
			if object.Bool(version, "served") {
				crd.schemas[object.String(version, "name")] = sync.OnceValue(func() *structural.Structural {
					return parseSchema(object.Map(version, "schema", "openAPIV3Schema"))
				})
			}
		}
		crds[schema.GroupKind{Group: object.String(spec, "group"), Kind: object.String(spec, "names", "kind")}] = crd
	}
	return crds
}

func parseSchema(openAPI map[string]any) *structural.Structural {
	var (
		external apiextensionsv1.JSONSchemaProps
		internal apiextensions.JSONSchemaProps
	)
	if openAPI == nil || runtime.DefaultUnstructuredConverter.FromUnstructured(openAPI, &external) != nil ||
		apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&external, &internal, nil) != nil {
		return nil
	}
	parsed, err := structural.NewStructural(&internal)
	if err != nil {
		return nil
	}
	return parsed
}

// Versions returns the versions that the CRD serves, sorted.
func (c *CRD) Versions() []string { return slices.Sorted(maps.Keys(c.schemas)) }

// Check finds the unknown fields of an instance. The server cannot while the
// CRD is yet to be written.
func (c *CRD) Check(instance *Object) error {
	parsed := c.schemas[instance.Version]()
	if parsed == nil {
		return nil
	}
	unknown := pruning.PruneWithOptions(instance.Decode().Object, parsed, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	if len(unknown) > 0 {
		return fmt.Errorf("unknown field %s; check the spelling and indentation", strings.Join(unknown, ", "))
	}
	return nil
}
