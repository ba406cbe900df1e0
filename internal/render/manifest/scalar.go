package manifest

import (
	"errors"
	"math"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// scalar returns the value that kubectl would send for n.
func scalar(n *yaml.Node) (any, error) {
	if n.Style == 0 || n.Tag == "!!bool" {
		// Kubernetes reads YAML 1.1, which has more booleans than the parser knows.
		switch n.Value {
		case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
			return true, nil
		case "n", "N", "no", "No", "NO", "off", "Off", "OFF":
			return false, nil
		}
	}
	switch n.Tag {
	case "!!str", "!!timestamp", "!!merge":
		return n.Value, nil
	case "!!null", "!!bool", "!!int", "!!float", "!!binary":
		return typedScalar(n)
	}
	// kubectl drops the tag, which turns a password such as !abc into "".
	return nil, errors.New("unknown tag; if the value starts with !, put it in quotes")
}

func typedScalar(n *yaml.Node) (any, error) {
	var value any
	if n.Decode(&value) != nil {
		// The parser's own error quotes the value.
		return nil, errors.New("the value does not fit its tag " + n.Tag + "; correct it, or remove the tag")
	}
	switch value := value.(type) {
	case int:
		return int64(value), nil
	case uint64:
		return float64(value), nil
	case float64:
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return nil, errors.New("the number is not finite, which Kubernetes cannot store; put it in quotes")
		}
		// JSON does not tell 1.0 from 1, so the server returns an integer.
		if value == math.Trunc(value) && math.Abs(value) < math.MaxInt64 {
			return int64(value), nil
		}
	case string:
		if !utf8.ValidString(value) {
			return nil, errors.New("the !!binary value is not text; remove the tag to keep it as base64")
		}
	}
	return value, nil
}
