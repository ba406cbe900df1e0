package manifest

import (
	"errors"
	"fmt"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/fitout-dev/fitout/internal/render/input"
)

// An extent is the size of a value with its aliases written out.
type extent struct {
	bytes, values, depth int
}

// A tree turns the nodes of one section into plain values.
type tree struct {
	firstLine int
	anchors   map[*yaml.Node]extent // those measured so far
}

func (t *tree) line(n *yaml.Node) int {
	return t.firstLine + n.Line - 1
}

func (t *tree) at(n *yaml.Node, err error) error {
	return &lineError{t.line(n), err}
}

// measure checks n against the limits. It looks at each node once, however
// often that is aliased, so an alias bomb costs no more than its text.
func (t *tree) measure(n *yaml.Node) (extent, error) {
	if n.Kind == yaml.AliasNode {
		// An anchor comes before its aliases: if it is not done, we are in it.
		size, done := t.anchors[n.Alias]
		if !done {
			return extent{}, t.at(n, errors.New("an alias is inside its own anchor; move it out"))
		}
		return size, nil
	}
	size := extent{bytes: len(n.Value) + 1, values: 1}
	for i, child := range n.Content {
		c, err := t.measure(child)
		if err != nil {
			return extent{}, err
		}
		size.bytes += c.bytes
		if isKey := n.Kind == yaml.MappingNode && i%2 == 0; !isKey {
			size.values += c.values
		}
		size.depth = max(size.depth, c.depth+1)
		switch {
		case size.depth > maxDepth:
			return extent{}, t.at(n, errTooDeep)
		case size.bytes > maxYAMLBytes:
			return extent{}, t.at(child, input.Limitf("aliases expand the document past the limit of %d MiB; use fewer", maxYAMLBytes>>20))
		}
	}
	if n.Anchor != "" {
		if t.anchors == nil {
			t.anchors = make(map[*yaml.Node]extent)
		}
		t.anchors[n] = size
	}
	return size, nil
}

// value converts a measured node. Each alias gets a copy of its own, because
// objects are edited in place later.
func (t *tree) value(n *yaml.Node) (any, error) {
	switch n.Kind {
	case yaml.AliasNode:
		return t.value(n.Alias)
	case yaml.MappingNode:
		return t.mapping(n)
	case yaml.SequenceNode:
		list := make([]any, len(n.Content))
		for i, item := range n.Content {
			var err error
			if list[i], err = t.value(item); err != nil {
				return nil, err
			}
		}
		return list, nil
	}
	value, err := scalar(n)
	if err != nil {
		return nil, t.at(n, err)
	}
	return value, nil
}

func (t *tree) mapping(n *yaml.Node) (map[string]any, error) {
	m := make(map[string]any, len(n.Content)/2)
	var merged *yaml.Node
	for i := 0; i < len(n.Content); i += 2 {
		keyNode, valueNode := n.Content[i], n.Content[i+1]
		if keyNode.Tag == "!!merge" {
			if merged != nil {
				return nil, t.at(keyNode, errors.New("the key << appears twice; write <<: [*first, *second]"))
			}
			merged = valueNode
			continue
		}
		key, err := t.key(keyNode)
		if err != nil {
			return nil, err
		}
		if _, repeated := m[key]; repeated {
			return nil, t.at(keyNode, fmt.Errorf("the key %.*q appears twice; remove one, or add a missing ---", maxPathKey, key))
		}
		if m[key], err = t.value(valueNode); err != nil {
			return nil, err
		}
	}
	if merged != nil {
		return m, t.merge(m, merged)
	}
	return m, nil
}

// merge adds to m the keys that it lacks, from the map or maps at n.
func (t *tree) merge(m map[string]any, n *yaml.Node) error {
	sources := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		sources = n.Content
	}
	for _, source := range sources {
		value, err := t.value(source)
		if err != nil {
			return err
		}
		defaults, ok := value.(map[string]any)
		if !ok {
			return t.at(source, errors.New("only maps can be merged; give << a map or a list of maps"))
		}
		for key, value := range defaults {
			if _, set := m[key]; !set {
				m[key] = value
			}
		}
	}
	return nil
}

// key spells a key as kubectl does: by its value, so that 0x10 is "16".
func (t *tree) key(n *yaml.Node) (string, error) {
	value, err := t.value(n)
	if err != nil {
		return "", err
	}
	switch value := value.(type) {
	case string:
		return value, nil
	case bool:
		return strconv.FormatBool(value), nil
	case int64:
		return strconv.FormatInt(value, 10), nil
	case float64:
		return strconv.FormatFloat(value, 'g', -1, 32), nil
	case nil:
		return "", t.at(n, errors.New("a key is null; put it in quotes"))
	}
	return "", t.at(n, errors.New("a key is a map or a list; if this is a {{ template }}, render it first or put it in quotes"))
}
