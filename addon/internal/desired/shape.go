package desired

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Shape is the same for two objects that have the same kind and the same fields
// with the same types. A schema that admits the fields of one admits the other's.
func (o *Object) Shape() string {
	var b strings.Builder
	writeShape(&b, o.Decode().Object)
	return hash(o.ID.Group, o.Version, o.ID.Kind, b.String())
}

func writeShape(b *strings.Builder, node any) {
	switch node := node.(type) {
	case map[string]any:
		b.WriteByte('{')
		for _, key := range slices.Sorted(maps.Keys(node)) {
			fmt.Fprintf(b, "%q", key)
			writeShape(b, node[key])
		}
		b.WriteByte('}')
	case []any:
		b.WriteByte('[')
		for _, item := range node {
			writeShape(b, item)
		}
		b.WriteByte(']')
	default:
		fmt.Fprintf(b, "%T,", node)
	}
}
