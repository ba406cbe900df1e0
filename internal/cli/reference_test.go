//go:build reference

package cli_test

import (
	"os"
	"path/filepath"
	"testing"
)

// TestReference applies programs that were written for kubecfg. They are not
// ours to distribute, so FITOUT_REFERENCE names their folder.
func TestReference(t *testing.T) {
	folder := os.Getenv("FITOUT_REFERENCE")
	if folder == "" {
		t.Fatal("set FITOUT_REFERENCE to the folder of the reference programs")
	}
	folder, err := filepath.Abs(folder)
	check(t, err)
	runScripts(t, "testdata/reference", "REFERENCE="+folder)
}
