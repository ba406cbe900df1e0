// Package mask keeps the values of Secrets out of diffs and messages. It is pure.
package mask

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/internal/object"
)

const (
	hidden = "***"
	// A value shorter than this is masked only as a word of its own. Masking
	// every "a" in a message would spell the value out.
	shortValue = 6
)

// Pair masks, in place, a Secret before and after a change, so that a diff of
// the two shows which keys changed and nothing of their values. Annotations
// other than the declared ones are masked alike, since tools keep encoded copies
// in them. Either object may be nil. Other kinds are left as they are.
func Pair(before, after *unstructured.Unstructured, declared map[string]string) {
	text := For(before, after)
	pair(partOf(before, "data"), partOf(after, "data"))

	old, current := partOf(before, "metadata", "annotations"), partOf(after, "metadata", "annotations")
	plain := [2]map[string]any{maps.Clone(old), maps.Clone(current)}
	pair(old, current)
	for i, masked := range []map[string]any{old, current} {
		for key, value := range declared {
			if plain[i][key] == value {
				masked[key] = text(value)
			}
		}
	}
}

func pair(old, current map[string]any) {
	for key, value := range old {
		other, stays := current[key]
		old[key] = hidden
		if stays && other != value {
			old[key], current[key] = hidden+" (before)", hidden+" (after)"
		}
	}
	for key := range current {
		if old[key] != hidden+" (before)" {
			current[key] = hidden
		}
	}
}

// For returns a function that masks the values of the given Secrets in a text,
// whether plain, quoted, in JSON or in base64. Nil and other kinds add no value.
func For(objects ...*unstructured.Unstructured) func(string) string {
	var forms []string
	for _, u := range objects {
		data := partOf(u, "data")
		for key := range data {
			encoded := object.String(data, key)
			plain, _ := base64.StdEncoding.DecodeString(encoded) // what does decode is still worth masking
			quoted := strconv.Quote(string(plain))
			inJSON, _ := json.Marshal(string(plain)) // a string always encodes
			forms = append(forms, encoded, string(plain), strings.TrimSpace(string(plain)), quoted[1:len(quoted)-1], string(inJSON[1:len(inJSON)-1]))
		}
	}
	// Longest first, so that a value inside another does not leave the rest bare.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	forms = slices.Compact(forms)
	return func(text string) string {
		for _, form := range forms {
			text = replace(text, form)
		}
		return text
	}
}

func replace(text, value string) string {
	if len(value) >= shortValue {
		return strings.ReplaceAll(text, value, hidden)
	}
	var b strings.Builder
	for value != "" {
		before, after, found := strings.Cut(text, value)
		if !found {
			break
		}
		b.WriteString(before)
		if inWord(b.String(), b.Len()-1) || inWord(after, 0) {
			b.WriteString(value)
		} else {
			b.WriteString(hidden)
		}
		text = after
	}
	return b.String() + text
}

func inWord(text string, i int) bool {
	return i >= 0 && i < len(text) && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
}

// partOf returns the map at path if u is a Secret, and else nil.
func partOf(u *unstructured.Unstructured, path ...string) map[string]any {
	if u == nil || u.GroupVersionKind().GroupKind() != object.Secret {
		return nil
	}
	return object.Map(u.Object, path...)
}
