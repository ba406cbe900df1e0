//go:build reference

package render_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/fitout-dev/fitout/internal/render"
)

// TestReference renders programs that were written for kubecfg, and compares
// each NAME.jsonnet with the objects in NAME.expected.json. They are not ours to
// distribute, so FITOUT_REFERENCE names their folder.
func TestReference(t *testing.T) {
	folder := os.Getenv("FITOUT_REFERENCE")
	if folder == "" {
		t.Fatal("set FITOUT_REFERENCE to the folder of the reference programs")
	}
	for _, name := range []string{"coreos-updater", "metallb"} {
		t.Run(name, func(t *testing.T) {
			expected, err := os.ReadFile(filepath.Join(folder, name+".expected.json"))
			if err != nil {
				t.Fatal(err)
			}
			var want, got []any
			if err := json.Unmarshal(expected, &want); err != nil {
				t.Fatal(err)
			}
			objects, err := render.Source(t.Context(), filepath.Join(folder, name+".jsonnet"), render.Options{})
			if err != nil {
				t.Fatal(err)
			}
			for _, o := range objects {
				got = append(got, o.Object)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("objects (-want +got):\n%s", diff)
			}
		})
	}
}
