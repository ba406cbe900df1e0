package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Figures from different commits compare only if the workload is the same.
func TestWorkloadIsPinned(t *testing.T) {
	for _, tc := range []struct {
		namespaces       int
		revision, sha256 string
	}{
		{20, "1", "0a34af383497b526c0f954f31f90f8b9207774a5694c6e0dea175ea89548f0ce"},
		{20, "2", "4775737252fd85818b4b262a9ff46e94d60406e12184c144e8549782e1cc83c2"},
		{200, "2", "67e2b77353adf59bf3b35ec00ce39c401dad22279ccb031d2aa55caf0945417f"},
	} {
		w, path := workload{namespaces: tc.namespaces}, filepath.Join(t.TempDir(), "bench.yaml")
		if err := w.write(path, tc.revision); err != nil {
			t.Fatal(err)
		}
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Count(string(content), "---\n"); got != w.objects() {
			t.Errorf("%+v: got %d objects, want %d", w, got, w.objects())
		}
		if got := fmt.Sprintf("%x", sha256.Sum256(content)); got != tc.sha256 {
			t.Errorf("%+v, revision %s: got the digest %s, want %s", w, tc.revision, got, tc.sha256)
		}
	}
}

func TestReportJudgesMediansAndWorstCounts(t *testing.T) {
	round := func(seconds, requests int64) result {
		wall := time.Duration(seconds) * time.Second
		return result{wall: [...]time.Duration{wall, wall, wall}, traffic: traffic{requests: requests}, peakRSS: 1 << 40}
	}
	r := report{
		kubectl: series{results: []result{round(9, 1000), round(11, 1000)}},
		small:   series{results: []result{round(90, 10), round(1, 31), round(2, 10)}},
		large:   series{results: []result{round(25, 10)}},
	}
	got := r.markdown(setup{})
	for _, want := range []string{
		"| first apply | 10.00 s | 2.00 s | 0.200 | at most 0.5 | met |",
		"| no change | 10.00 s | 2.00 s | 0.200 | at most 0.15 | **MISSED** |",
		"| no change: requests | 1000 | 31 | | at most 30 | **MISSED** |",
		"| no change: writes | 0 | 0 | | none | met |",
		"| one change | 25.00 s | 12.5 | at most 12 | **MISSED** |",
		"| peak RSS | 1048576 MiB | | under 400 MiB | **MISSED** |",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the report lacks %q:\n%s", want, got)
		}
	}
}
