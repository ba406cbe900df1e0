package object

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// MaxObjects is the most objects that one add-on may have.
const MaxObjects = 50_000

// Unique checks each object and drops exact repeats, keeping the order. Two
// differing objects of one identity are an error. No message quotes a value of
// a Secret.
func Unique(objects []Object) ([]Object, error) {
	if len(objects) > MaxObjects {
		return nil, fmt.Errorf("%d objects are more than the limit of %d for one add-on; split it", len(objects), MaxObjects)
	}
	unique := make([]Object, 0, len(objects))
	seen := make(map[ID]Object, len(objects))
	for _, o := range objects {
		if err := checkIdentity(o.Unstructured); err != nil {
			return nil, from(o.Origin, err)
		}
		if err := checkContent(o.Unstructured); err != nil {
			return nil, o.Errorf("%w", err)
		}
		id := IDOf(o.Unstructured)
		first, repeated := seen[id]
		switch {
		case !repeated:
			seen[id] = o
			unique = append(unique, o)
		case reflect.DeepEqual(first.Object, o.Object):
		case first.Origin == "":
			return nil, o.Errorf("declared twice, differently; remove or rename one")
		default:
			return nil, o.Errorf("already declared differently at %s; remove or rename one", first.Origin)
		}
	}
	return unique, nil
}

// Errorf returns an error that starts with the object's origin and identity.
func (o Object) Errorf(format string, args ...any) error {
	return IDOf(o.Unstructured).Errorf(o.Origin, format, args...)
}

// Errorf returns an error that starts with the origin, if any, and the identity.
func (id ID) Errorf(origin, format string, args ...any) error {
	return from(origin, fmt.Errorf("%s: %w", id, fmt.Errorf(format, args...)))
}

func from(origin string, err error) error {
	if origin == "" {
		return err
	}
	return fmt.Errorf("%s: %w", origin, err)
}

func checkIdentity(u *unstructured.Unstructured) error {
	kind := u.GetKind()
	if kind == "" || u.GetAPIVersion() == "" {
		return errors.New("an object needs an apiVersion and a kind, both strings")
	}
	if gv, err := schema.ParseGroupVersion(u.GetAPIVersion()); err != nil || gv.Version == "" {
		return fmt.Errorf("%s has the apiVersion %q; write GROUP/VERSION, or v1", kind, u.GetAPIVersion())
	}
	metadata := Map(u.Object, "metadata")
	for _, key := range []string{"name", "namespace"} {
		value, ok := metadata[key].(string)
		if !ok && metadata[key] != nil {
			return fmt.Errorf("%s: metadata.%s is not a string; put it in quotes", kind, key)
		}
		if faults := content.IsPathSegmentName(value); len(faults) > 0 {
			return fmt.Errorf("%s: metadata.%s %q %s", kind, key, value, strings.Join(faults, " and "))
		}
	}
	switch {
	case u.GetName() != "":
		return nil
	case u.GetGenerateName() != "":
		return fmt.Errorf("%s has only a generateName, so it could not be found again; set metadata.name", kind)
	}
	return fmt.Errorf("%s has no name; set metadata.name", kind)
}

func checkContent(u *unstructured.Unstructured) error {
	for _, key := range []string{"labels", "annotations"} {
		if err := checkStrings("metadata."+key, Map(u.Object, "metadata")[key], false); err != nil {
			return err
		}
	}
	switch u.GroupVersionKind().GroupKind() {
	case Secret:
		return checkSecret(u.Object)
	case Service:
		return checkPorts(Maps(u.Object, "spec", "ports"), "port")
	}
	for _, container := range Containers(PodTemplate(u)) {
		if err := cmp.Or(checkEnv(Maps(container, "env")), checkPorts(Maps(container, "ports"), "containerPort")); err != nil {
			return fmt.Errorf("container %q: %w", String(container, "name"), err)
		}
	}
	return nil
}

// checkStrings checks that value is absent or a map of strings.
func checkStrings(path string, value any, allowNull bool) error {
	m, ok := value.(map[string]any)
	if !ok && value != nil {
		return fmt.Errorf("%s is not a map", path)
	}
	for _, key := range slices.Sorted(maps.Keys(m)) {
		switch _, isString := m[key].(string); {
		case m[key] == nil && !allowNull:
			return fmt.Errorf("%s[%q] has no value; give it one, or remove it", path, key)
		case m[key] != nil && !isString:
			return fmt.Errorf("%s[%q] is not a string; put it in quotes", path, key)
		}
	}
	return nil
}

// checkSecret finds the faults that the server would report with the value.
func checkSecret(secret map[string]any) error {
	if err := cmp.Or(checkStrings("data", secret["data"], true), checkStrings("stringData", secret["stringData"], true)); err != nil {
		return err
	}
	data := Map(secret, "data")
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if _, err := base64.StdEncoding.DecodeString(String(data, key)); err != nil {
			return fmt.Errorf("data[%q] is not base64; encode it, or move it to stringData", key)
		}
	}
	return nil
}

// checkEnv and checkPorts find repeats that a plain create lets through but
// server-side apply, which keys these lists, cannot express.
func checkEnv(env []map[string]any) error {
	seen := make(map[string]bool, len(env))
	for _, variable := range env {
		name := String(variable, "name")
		if seen[name] && name != "" {
			return fmt.Errorf("the variable %q is set twice; remove one", name)
		}
		seen[name] = true
	}
	return nil
}

func checkPorts(ports []map[string]any, numberKey string) error {
	seen := make(map[string]bool, len(ports))
	for _, port := range ports {
		number := Int(port, numberKey)
		key := fmt.Sprintf("%d/%s", number, cmp.Or(String(port, "protocol"), "TCP"))
		if seen[key] && number != 0 {
			return fmt.Errorf("the port %s is listed twice; remove one", key)
		}
		seen[key] = true
	}
	return nil
}
