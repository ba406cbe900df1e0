package fields

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/internal/object"
)

// Changed returns the paths of the fields that differ, in order.
func Changed(before, after *unstructured.Unstructured) []string {
	return changed(nil, before.Object, after.Object)
}

func changed(path Path, before, after any) []string {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	b, a := children(before), children(after)
	var paths []string
	if b != nil && a != nil {
		all := maps.Clone(b)
		maps.Copy(all, a)
		for s := range all {
			paths = append(paths, changed(append(slices.Clip(path), s), b[s], a[s])...)
		}
	}
	if paths == nil { // a scalar, a list without names, or only the order
		return []string{path.String()}
	}
	slices.Sort(paths)
	return paths
}

// children returns a map's values or a list's named items, and else nil.
func children(node any) map[segment]any {
	found := make(map[segment]any)
	switch node := node.(type) {
	case map[string]any:
		for key, v := range node {
			found[segment{key: key}] = v
		}
	case []any:
		for _, item := range node {
			m, _ := item.(map[string]any)
			name := object.String(m, "name")
			if name == "" {
				return nil
			}
			found[segment{key: "name", item: name}] = item
		}
	default:
		return nil
	}
	return found
}
