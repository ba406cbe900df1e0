package mask_test

import (
	"encoding/base64"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/fitout-dev/fitout/addon/internal/mask"
	"github.com/fitout-dev/fitout/internal/object"
)

func TestMain(m *testing.M) {
	// A default, which -rapid.seed overrides.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

type values = map[string]string

func secret(plain values) *unstructured.Unstructured {
	if plain == nil {
		return nil
	}
	data := map[string]any{}
	for key, value := range plain {
		data[key] = base64.StdEncoding.EncodeToString([]byte(value))
	}
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Secret", "data": data}}
}

func TestPairShowsOnlyWhichKeysChanged(t *testing.T) {
	some := rapid.OneOf(rapid.Just[values](nil), rapid.MapOf(rapid.StringMatching("[a-d]"), rapid.SampledFrom([]string{"", "x", "y", "***"})))
	rapid.Check(t, func(t *rapid.T) {
		sides := [2]values{some.Draw(t, "before"), some.Draw(t, "after")}
		masked := [2]*unstructured.Unstructured{secret(sides[0]), secret(sides[1])}
		mask.Pair(masked[0], masked[1], nil)
		for i, suffix := range []string{" (before)", " (after)"} {
			if sides[i] == nil {
				continue
			}
			want := map[string]any{}
			for key, value := range sides[i] {
				want[key] = "***"
				if other, both := sides[1-i][key]; both && other != value {
					want[key] = "***" + suffix
				}
			}
			if diff := cmp.Diff(want, object.Map(masked[i].Object, "data")); diff != "" {
				t.Errorf("data%s (-want +got):\n%s", suffix, diff)
			}
		}
	})
}

func TestPairMasksAnnotations(t *testing.T) {
	before, after := secret(values{"key": "hunter2"}), secret(values{"key": "hunter3"})
	before.SetAnnotations(values{"copy": "H4sIAAAA", "note": "older"})
	after.SetAnnotations(values{"copy": "H4sIAAAA", "note": "was hunter2, is hunter3"})
	mask.Pair(before, after, values{"note": "was hunter2, is hunter3"})
	want := []values{{"copy": "***", "note": "*** (before)"}, {"copy": "***", "note": "was ***, is ***"}}
	if diff := cmp.Diff(want, []values{before.GetAnnotations(), after.GetAnnotations()}); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestPairLeavesOtherKinds(t *testing.T) {
	custom := secret(values{"key": "value"})
	custom.SetAPIVersion("example.com/v1")
	want := custom.DeepCopy()
	mask.Pair(nil, custom, nil)
	if diff := cmp.Diff(want, custom); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestFor(t *testing.T) {
	for _, tt := range []struct {
		name       string
		secret     values
		text, want string
	}{
		{"plain and base64", values{"a": "hunter2"}, "xhunter2x aHVudGVyMg==", "x***x ***"},
		{"without its newline", values{"a": "hunter2\n"}, "is hunter2.", "is ***."},
		{"quoted", values{"a": "one\n\"two\""}, `Invalid value: "one\n\"two\""`, `Invalid value: "***"`},
		{"one inside another", values{"a": "hunter2", "b": "hunter2-and-more"}, "hunter2-and-more", "***"},
		{"short, as a word", values{"a": "a"}, `a bad value: "a"`, `*** bad value: "***"`},
		{"empty", values{"a": ""}, "as it was", "as it was"},
		{"no Secret", nil, "as it was", "as it was"},
	} {
		if got := mask.For(secret(tt.secret))(tt.text); got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}

func TestForHidesAnyValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.String().Draw(t, "head") + "hunter2" + rapid.String().Draw(t, "tail")
		encoded := base64.StdEncoding.EncodeToString([]byte(value))
		got := mask.For(secret(values{"key": value}))(fmt.Sprintf("%s, %[1]q, %s", value, encoded))
		if strings.Contains(got, "hunter2") || strings.Contains(got, encoded) {
			t.Errorf("the value shows in %q", got)
		}
	})
}
