package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/internal/object"
)

// An expectation says what a map may be at some place in a document.
type expectation int

const (
	objectsOnly expectation = iota
	objectsAndGroups
)

// A walker collects objects by kubecfg's rules.
type walker struct {
	position string // of the document being walked
	objects  []object.Object
}

func (w *walker) walk(value any, path Path, expect expectation) error {
	switch value := value.(type) {
	case nil:
		return nil
	case []any:
		for i, item := range value {
			if err := w.walk(item, path.Index(i), expect); err != nil {
				return err
			}
		}
		return nil
	case map[string]any:
		return w.walkMap(value, path, expect)
	}
	advice := "remove it, or make it a comment"
	if expect == objectsAndGroups {
		advice = "remove it, or hide its field with ::"
	}
	return fmt.Errorf("%s: found a %s where a Kubernetes object should be; %s", w.origin(path), scalarType(value), advice)
}

func (w *walker) walkMap(m map[string]any, path Path, expect expectation) error {
	var missing []string
	for _, key := range []string{"apiVersion", "kind"} {
		if m[key] == nil {
			missing = append(missing, key)
		}
	}
	if len(missing) == 0 {
		return w.walkObject(m, path)
	}
	// Walking into half an object would only blame the first scalar inside it.
	meantAsObject := object.String(m, "apiVersion") != "" || object.String(m, "kind") != ""
	if meantAsObject || (expect == objectsOnly && len(m) > 0) {
		return fmt.Errorf("%s: not a Kubernetes object: it has no %s; add what is missing, or take it out of the source",
			w.origin(path), strings.Join(missing, " and no "))
	}
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if err := w.walk(m[key], path.Field(key), expect); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) walkObject(m map[string]any, path Path) error {
	kind := object.String(m, "kind")
	listKind := strings.HasSuffix(kind, "List")
	named := object.String(m, "metadata", "name") != ""
	items, hasItems := m["items"].([]any)
	switch {
	case hasItems && len(items) == 0 && named && !listKind:
		// It would vanish as an empty list, and so be pruned.
		return fmt.Errorf("%s: the empty field items makes this %s a list of nothing; remove the field", w.origin(path), kind)
	case hasItems:
		return w.walk(items, path.Field("items"), objectsOnly)
	case listKind && !named && m["items"] == nil:
		return nil // how Go programs print an empty list
	}
	w.objects = append(w.objects, object.Object{
		Unstructured: &unstructured.Unstructured{Object: m},
		Origin:       w.origin(path),
	})
	return nil
}

func (w *walker) origin(path Path) string {
	if path == "" {
		return w.position
	}
	return w.position + ": " + string(path)
}

func scalarType(value any) string {
	switch value.(type) {
	case string:
		return "string"
	case bool:
		return "boolean"
	}
	return "number"
}
