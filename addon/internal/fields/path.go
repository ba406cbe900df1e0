package fields

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// A Path names a field: spec.containers[name=app].image, or with a key that
// holds a dot, metadata.labels["example.com/tier"].
type Path []segment

// A segment is a map's key, or with item set, the list item whose key has that value.
type segment struct {
	key, item string
}

var (
	// Replicas is the field that an autoscaler writes.
	Replicas = Path{{key: "spec"}, {key: "replicas"}}
	// Immutable is the field that freezes a ConfigMap or a Secret.
	Immutable = Path{{key: "immutable"}}
)

var segmentSyntax = regexp.MustCompile(`^(?:\.([^.\[\]]+)|\["([^"]+)"\]|\[([^=\[\]]+)=([^\]]+)\])`)

// ParsePath parses the form that [Path] describes.
func ParsePath(text string) (Path, error) {
	var path Path
	rest := text
	if !strings.HasPrefix(text, "[") {
		rest = "." + strings.TrimPrefix(text, ".")
	}
	for rest != "" {
		m := segmentSyntax.FindStringSubmatch(rest)
		if m == nil {
			return nil, fmt.Errorf(`%q is not a field path; write it like spec.containers[name=app].image or metadata.labels["a.b/c"]`, text)
		}
		path = append(path, segment{key: m[1] + m[2] + m[3], item: m[4]})
		rest = rest[len(m[0]):]
	}
	return path, nil
}

func (p Path) String() string {
	var b strings.Builder
	for _, s := range p {
		switch {
		case s.item != "":
			fmt.Fprintf(&b, "[%s=%s]", s.key, s.item)
		case strings.ContainsAny(s.key, ".[]"):
			b.WriteString(`["` + s.key + `"]`)
		default:
			b.WriteString("." + s.key)
		}
	}
	return strings.TrimPrefix(b.String(), ".")
}

// Rebase returns p with to as its first key, if that is from.
func (p Path) Rebase(from, to string) Path {
	if p[0] != (segment{key: from}) {
		return p
	}
	return append(Path{{key: to}}, p[1:]...)
}

// Remove removes the field at p from u.
func (p Path) Remove(u *unstructured.Unstructured) { p.put(u.Object, nil) }

// Differs reports whether two objects have different values at p.
func (p Path) Differs(a, b *unstructured.Unstructured) bool {
	return !reflect.DeepEqual(p.get(a.Object), p.get(b.Object))
}

// within returns the members of set that are p or lie below it.
func (p Path) within(set *fieldpath.Set) *fieldpath.Set {
	found := fieldpath.NewSet()
	for member := range set.All() {
		if len(member) >= len(p) && slices.EqualFunc(p, member[:len(p)], segment.matches) {
			found.Insert(member.Copy())
		}
	}
	return found
}

// insideAny reports whether p lies inside a value that set holds as a whole.
func (p Path) insideAny(set *fieldpath.Set) bool {
	for leaf := range set.Leaves().All() {
		if len(leaf) < len(p) && slices.EqualFunc(p[:len(leaf)], leaf, segment.matches) {
			return true
		}
	}
	return false
}

func (s segment) matches(e fieldpath.PathElement) bool {
	if s.item == "" {
		return e.FieldName != nil && *e.FieldName == s.key
	}
	return e.Key != nil && slices.ContainsFunc(*e.Key, func(f value.Field) bool {
		return f.Name == s.key && fmt.Sprint(f.Value.Unstructured()) == s.item
	})
}

// index returns the position of the segment's item in list, or -1.
func (s segment) index(list []any) int {
	return slices.IndexFunc(list, func(item any) bool {
		m, _ := item.(map[string]any)
		return m[s.key] != nil && fmt.Sprint(m[s.key]) == s.item
	})
}

// get returns the value at p, or nil.
func (p Path) get(node any) any {
	for _, s := range p {
		m, _ := node.(map[string]any)
		list, _ := node.([]any)
		if s.item == "" {
			node = m[s.key]
		} else if i := s.index(list); i >= 0 {
			node = list[i]
		} else {
			return nil
		}
	}
	return node
}

// put returns node with v at p, or without p if v is nil. It changes node in
// place, makes the maps on the way, and removes those that it leaves empty.
func (p Path) put(node, v any) any {
	if len(p) == 0 {
		return v
	}
	s := p[0]
	if s.item != "" {
		list, _ := node.([]any)
		switch i := s.index(list); {
		case i < 0:
			return node
		case len(p) == 1 && v == nil:
			return slices.Delete(list, i, i+1)
		default:
			list[i] = p[1:].put(list[i], v)
			return list
		}
	}
	m, _ := node.(map[string]any)
	child := p[1:].put(m[s.key], v)
	switch {
	case child != nil && m == nil:
		return map[string]any{s.key: child}
	case child != nil:
		m[s.key] = child
	case len(m) == 1 && m[s.key] != nil:
		return nil
	default:
		delete(m, s.key)
	}
	return node
}

// item returns the part of p that leads to the last list item on its way.
func (p Path) item() Path {
	for i := len(p) - 2; i >= 0; i-- {
		if p[i].item != "" {
			return p[:i+1]
		}
	}
	return nil
}
