package record

import (
	"encoding/json"
	"errors"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fitout-dev/fitout/addon/internal/plan"
)

// The fixture has every field and state of format 1, which no one run produces.
func TestInventoryFormat1OpensWhole(t *testing.T) {
	stored, err := os.ReadFile("testdata/inventory-1.json")
	if err != nil {
		t.Fatal(err)
	}
	var inventory plan.Inventory
	if err := json.Unmarshal(stored, &inventory); err != nil {
		t.Fatal(err)
	}
	var states []plan.State
	for _, e := range inventory.Entries {
		states = append(states, e.State)
	}
	if diff := cmp.Diff([]plan.State{plan.Settled, plan.Settled, plan.Pending, plan.Adopting, plan.Leaving, plan.Kept}, states); diff != "" {
		t.Errorf("states (-want +got):\n%s", diff)
	}

	var before, after map[string]any
	saved, err := json.Marshal(inventory)
	if err := errors.Join(err, json.Unmarshal(stored, &before), json.Unmarshal(saved, &after)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(before, after); diff != "" {
		t.Errorf("saving it again changes it (-stored +saved):\n%s", diff)
	}
}
