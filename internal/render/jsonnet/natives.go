package jsonnet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"

	gojsonnet "github.com/google/go-jsonnet"
	"github.com/google/go-jsonnet/ast"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/internal/render/input"
	"github.com/fitout-dev/fitout/internal/render/manifest"
)

// natives returns the functions behind kubecfg.libsonnet, under kubecfg's names
// for them and for their parameters, and the one that guard relies on.
func natives() []*gojsonnet.NativeFunction {
	return []*gojsonnet.NativeFunction{
		onStrings("parseJson", parseJSON, "json"),
		onStrings("parseYaml", parseYAML, "yaml"),
		onStrings("escapeStringRegex", escapeStringRegex, "str"),
		onStrings("regexMatch", regexMatch, "regex", "string"),
		onStrings("regexSubst", regexSubst, "regex", "src", "repl"),
		{Name: "manifestJson", Func: manifestJSON, Params: ast.Identifiers{"json", "indent"}},
		{Name: "manifestYaml", Func: manifestYAML, Params: ast.Identifiers{"json"}},
		{Name: "validateJSONSchema", Func: validateJSONSchema, Params: ast.Identifiers{"obj", "schema"}},
		{Name: checkNative, Func: checkYAML, Params: ast.Identifiers{"str"}},
	}
}

// onStrings makes a native function whose parameters are all strings.
func onStrings(name string, f func(args []string) (any, error), params ...ast.Identifier) *gojsonnet.NativeFunction {
	call := func(values []any) (any, error) {
		args := make([]string, len(values))
		for i, value := range values {
			var ok bool
			if args[i], ok = value.(string); !ok {
				return nil, fmt.Errorf("%s: the argument %s must be a string", name, params[i])
			}
		}
		return f(args)
	}
	return &gojsonnet.NativeFunction{Name: name, Func: call, Params: params}
}

func parseJSON(args []string) (any, error) {
	var value any
	if err := json.Unmarshal([]byte(args[0]), &value); err != nil {
		return nil, fmt.Errorf("failed to parse JSON: %w", err)
	}
	return value, nil
}

func parseYAML(args []string) (any, error) {
	text, err := input.File{Name: "<parseYaml>", Data: []byte(args[0])}.Text()
	if err != nil {
		return nil, err
	}
	// The worker as a whole is what gets cancelled and held to a total.
	documents, err := manifest.Decode(context.Background(), text, new(input.Budget))
	if err != nil {
		return nil, err
	}
	values := make([]any, len(documents))
	for i, d := range documents {
		values[i] = d.Value
	}
	return values, nil
}

func escapeStringRegex(args []string) (any, error) {
	return regexp.QuoteMeta(args[0]), nil
}

func regexMatch(args []string) (any, error) {
	return regexp.MatchString(args[0], args[1])
}

func regexSubst(args []string) (any, error) {
	re, err := regexp.Compile(args[0])
	if err != nil {
		return nil, err
	}
	return re.ReplaceAllString(args[1], args[2]), nil
}

func manifestJSON(args []any) (any, error) {
	indent, ok := args[1].(float64)
	if !ok || indent != math.Trunc(indent) || indent < 0 || indent > 100 {
		return nil, errors.New("manifestJson: indent must be a whole number from 0 to 100")
	}
	text, err := json.MarshalIndent(args[0], "", strings.Repeat(" ", int(indent)))
	return string(text) + "\n", err
}

func manifestYAML(args []any) (any, error) {
	text, err := yaml.Marshal(args[0])
	return string(text), err
}
