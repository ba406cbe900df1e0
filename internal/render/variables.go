package render

import (
	"fmt"
	"maps"
	"slices"

	"github.com/fitout-dev/fitout/internal/render/input"
	"github.com/fitout-dev/fitout/internal/render/jsonnet"
)

// variables joins the four ways to give the variables of one family, "ext" or
// "tla". Files are read here and not by the evaluator, whose process would not
// see the same /dev/stdin.
func variables(budget *input.Budget, family string, str, code, strFile, codeFile map[string]string) (map[string]jsonnet.Variable, error) {
	ways := []struct {
		flag   string
		values map[string]string
		code   bool
		read   func(path string) (input.File, error)
	}{
		{"str", str, false, nil},
		{"code", code, true, nil},
		{"str-file", strFile, false, budget.ReadFile},
		{"code-file", codeFile, true, budget.ReadText},
	}
	all := make(map[string]jsonnet.Variable)
	for _, way := range ways {
		for _, name := range slices.Sorted(maps.Keys(way.values)) {
			if _, repeated := all[name]; repeated {
				return nil, fmt.Errorf("--%s-%s %s: already set by another --%[1]s flag; keep one", family, way.flag, name)
			}
			v := jsonnet.Variable{Value: way.values[name], Code: way.code}
			if way.read != nil {
				f, err := way.read(way.values[name])
				if err != nil {
					return nil, fmt.Errorf("--%s-%s %s: %w", family, way.flag, name, err)
				}
				v.Value, v.File = string(f.Data), f.Name
			}
			all[name] = v
		}
	}
	return all, nil
}
