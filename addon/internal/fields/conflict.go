package fields

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fitout-dev/fitout/internal/object"
)

// ClearWay edits live where merging body into it would give an invalid object.
// Server-side apply adds our fields to others' but does not know that some
// exclude each other, such as a variable's value and valueFrom.
func ClearWay(live, body *unstructured.Unstructured) {
	have, want := object.Map(live.Object, "spec"), object.Map(body.Object, "spec")
	switch live.GroupVersionKind().GroupKind() {
	case object.Service:
		byName(have, want, "ports", renumber)
	case object.Deployment, object.DaemonSet, object.StatefulSet:
		for _, key := range []string{"strategy", "updateStrategy"} {
			strategy, wanted := object.Map(have, key), object.String(want, key, "type")
			if strategy != nil && wanted != "" && wanted != "RollingUpdate" {
				strategy["type"] = wanted
				delete(strategy, "rollingUpdate")
			}
		}
	}
	have, want = object.Map(object.PodTemplate(live), "spec"), object.Map(object.PodTemplate(body), "spec")
	byName(have, want, "volumes", chooseSource)
	byName(have, want, "initContainers", clearContainer)
	byName(have, want, "containers", clearContainer)
}

func clearContainer(have, want map[string]any) {
	byName(have, want, "env", func(have, want map[string]any) {
		chooseSource(have, want)
		chooseSource(object.Map(have, "valueFrom"), object.Map(want, "valueFrom"))
	})
	byName(have, want, "ports", func(have, want map[string]any) {
		if object.String(want, "name") != "" { // unnamed container ports do not clash
			renumber(have, want)
		}
	})
	for _, path := range [][]string{{"livenessProbe"}, {"readinessProbe"}, {"startupProbe"}, {"lifecycle", "postStart"}, {"lifecycle", "preStop"}} {
		choose(object.Map(have, path...), object.Map(want, path...), func(key string) bool {
			return slices.Contains([]string{"exec", "grpc", "httpGet", "sleep", "tcpSocket"}, key)
		})
	}
}

// byName calls fix on the items of one name in have's and want's list at key.
func byName(have, want map[string]any, key string, fix func(have, want map[string]any)) {
	wanted := make(map[string]map[string]any)
	for _, item := range object.Maps(want, key) {
		wanted[object.String(item, "name")] = item
	}
	for _, item := range object.Maps(have, key) {
		if w, ok := wanted[object.String(item, "name")]; ok {
			fix(item, w)
		}
	}
}

// renumber gives a port the number and protocol by which apply will look it up.
func renumber(have, want map[string]any) {
	for _, key := range []string{"port", "containerPort"} {
		if number, ok := want[key]; ok {
			have[key] = number
		}
	}
	have["protocol"] = cmp.Or(object.String(want, "protocol"), "TCP")
}

// chooseSource is choose for an item whose keys, but for its name, are all alternatives.
func chooseSource(have, want map[string]any) {
	choose(have, want, func(key string) bool { return key != "name" })
}

// choose switches have to the alternative that want has, if it has another.
func choose(have, want map[string]any, isAlternative func(key string) bool) {
	for key, v := range want {
		if have != nil && isAlternative(key) && v != nil && have[key] == nil {
			maps.DeleteFunc(have, func(key string, _ any) bool { return isAlternative(key) })
			have[key] = runtime.DeepCopyJSONValue(v)
		}
	}
}

// DropHeldPorts removes from a Service's body the node ports and addresses that
// live holds. They would be refused as taken until live is gone.
func DropHeldPorts(body, live *unstructured.Unstructured) {
	want, have := object.Map(body.Object, "spec"), object.Map(live.Object, "spec")
	if ip := object.String(want, "clusterIP"); ip != "None" && ip == object.String(have, "clusterIP") {
		delete(want, "clusterIP")
		delete(want, "clusterIPs")
	}
	if object.Int(want, "healthCheckNodePort") == object.Int(have, "healthCheckNodePort") {
		delete(want, "healthCheckNodePort")
	}
	for _, port := range object.Maps(want, "ports") {
		if slices.ContainsFunc(object.Maps(have, "ports"), func(held map[string]any) bool {
			return object.Int(held, "nodePort") == object.Int(port, "nodePort")
		}) {
			delete(port, "nodePort")
		}
	}
}
