package fields

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/merge"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// Simulate returns live as a forced apply of body would leave it, before the
// server's defaults. It runs the server's own algorithm, for the one case that
// a dry run cannot show: an apply that follows another write.
func Simulate(schema managedfields.TypeConverter, live, body *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	current, err := schema.ObjectToTyped(live, typed.AllowDuplicates)
	if err != nil {
		return nil, fmt.Errorf("reading the live object by its schema: %w", err)
	}
	config, err := schema.ObjectToTyped(body)
	if err != nil {
		return nil, err
	}
	version := fieldpath.APIVersion(live.GetAPIVersion())
	owners := fieldpath.ManagedFields{}
	for i, e := range live.GetManagedFields() {
		name := fmt.Sprint(i)
		if IsOurs(e) {
			name = v1alpha1.FieldManager
		}
		owners[name] = fieldpath.NewVersionedSet(setOf(e), version, true)
	}
	builder := merge.UpdaterBuilder{Converter: oneVersion{}, ReturnInputOnNoop: true}
	merged, _, err := builder.BuildUpdater().Apply(current, config, version, owners, v1alpha1.FieldManager, true)
	if err != nil {
		return nil, err
	}
	content, ok := merged.AsValue().Unstructured().(map[string]any)
	if !ok {
		return nil, fmt.Errorf("merging gave a %T, not an object", merged.AsValue().Unstructured())
	}
	return &unstructured.Unstructured{Object: runtime.DeepCopyJSON(content)}, nil
}

// Declared returns the fields that applying body would own.
func Declared(schema managedfields.TypeConverter, body *unstructured.Unstructured) (*fieldpath.Set, error) {
	config, err := schema.ObjectToTyped(body)
	if err != nil {
		return nil, err
	}
	set, err := config.ToFieldSet()
	if err != nil {
		return nil, err
	}
	// The server gives an object's identity no owner.
	return set.Difference(fieldpath.NewSet(
		fieldpath.MakePathOrDie("apiVersion"), fieldpath.MakePathOrDie("kind"), fieldpath.MakePathOrDie("metadata"),
		fieldpath.MakePathOrDie("metadata", "name"), fieldpath.MakePathOrDie("metadata", "namespace"),
	)), nil
}

// oneVersion converts nothing: Simulate reads every manager at one API version.
type oneVersion struct{}

func (oneVersion) Convert(v *typed.TypedValue, _ fieldpath.APIVersion) (*typed.TypedValue, error) {
	return v, nil
}

func (oneVersion) IsMissingVersionError(error) bool { return false }
