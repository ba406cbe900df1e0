package jsonnet

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// maxViolations is how many faults of one value a message lists.
const maxViolations = 3

func validateJSONSchema(args []any) (any, error) {
	schema, err := compileSchema(args[1])
	if load, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return nil, fmt.Errorf("validateJSONSchema: the schema refers to %s, which is outside it; copy that part into $defs", load.URL)
	}
	if err != nil {
		return nil, fmt.Errorf("validateJSONSchema: the schema is invalid: %w", err)
	}
	err = schema.Validate(args[0])
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		all := slices.Sorted(slices.Values(violations(invalid)))
		return nil, fmt.Errorf("the value does not match its schema: %s", strings.Join(all[:min(len(all), maxViolations)], "; "))
	}
	return true, err
}

func compileSchema(document any) (*jsonschema.Schema, error) {
	const url = "schema:///"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(nil) // the default one reads any file that a $ref names
	if err := compiler.AddResource(url, document); err != nil {
		return nil, err
	}
	return compiler.Compile(url)
}

// violations describes the root causes of err. The library's own wording is
// used only where it does not quote the value, which may be a secret.
func violations(err *jsonschema.ValidationError) []string {
	var all []string
	for _, cause := range err.Causes {
		all = append(all, violations(cause)...)
	}
	if len(all) > 0 {
		return all
	}
	switch err.ErrorKind.(type) {
	case *kind.Type, *kind.Required, *kind.AdditionalProperties, *kind.Enum, *kind.Const, *kind.Not, *kind.FalseSchema, *kind.RefCycle:
		return []string{err.Error()}
	}
	return []string{fmt.Sprintf("at '/%s': violates %s", strings.Join(err.InstanceLocation, "/"), strings.Join(err.ErrorKind.KeywordPath(), "/"))}
}
