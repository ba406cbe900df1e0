package desired

import (
	"cmp"
	"fmt"

	"github.com/fitout-dev/fitout/addon/internal/fields"
	"github.com/fitout-dev/fitout/internal/object"
)

// An Ignore names fields that someone else manages. Empty parts match anything.
// Its JSON form is stored.
type Ignore struct {
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	Path      string `json:"path"`
}

type parsedIgnore struct {
	Ignore
	path fields.Path
}

type ignores []parsedIgnore

func parseIgnores(written []Ignore) (ignores, error) {
	var parsed ignores
	for _, ignore := range written {
		path, err := fields.ParsePath(ignore.Path)
		if err != nil {
			return nil, fmt.Errorf("ignore: %w", err)
		}
		parsed = append(parsed, parsedIgnore{ignore, path})
	}
	return parsed, nil
}

// of returns the paths that are ignored in an object's normal form.
func (all ignores) of(id object.ID) []fields.Path {
	var paths []fields.Path
	for _, ignore := range all {
		switch {
		case cmp.Or(ignore.Kind, id.Kind) != id.Kind, cmp.Or(ignore.Namespace, id.Namespace) != id.Namespace, cmp.Or(ignore.Name, id.Name) != id.Name:
		case id.GroupKind() == object.Secret:
			paths = append(paths, ignore.path.Rebase("stringData", "data"))
		default:
			paths = append(paths, ignore.path)
		}
	}
	return paths
}
