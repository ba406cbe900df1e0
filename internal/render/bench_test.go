package render_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/internal/render"
)

// deployments is a program that makes as many Deployments as it is asked for.
const deployments = `
local kube = import 'kube.libsonnet';
function(count) [
  kube.Deployment('app-' + i) {
    spec+: { template+: { spec+: { containers_: { app: kube.Container('app') {
      image: 'registry.invalid/app:v1',
      args_: { port: 8080 },
      env_: { NODE: kube.FieldRef('spec.nodeName') },
      ports_: { http: { containerPort: 8080 } },
    } } } } },
  }
  for i in std.range(1, count)
]`

// BenchmarkSource renders the same Deployments from each kind of file.
func BenchmarkSource(b *testing.B) {
	for _, count := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			opts := render.Options{TLACode: map[string]string{"count": fmt.Sprint(count)}}
			files{"a.jsonnet": deployments}.enter(b)
			objects, err := render.Source(b.Context(), "a.jsonnet", opts)
			if err != nil {
				b.Fatal(err)
			}
			sources := files{"a.jsonnet": deployments}
			for path, marshal := range map[string]func(any) ([]byte, error){"a.json": json.Marshal, "a.yaml": yaml.Marshal} {
				var stream strings.Builder
				for _, o := range objects {
					text, err := marshal(o.Object)
					if err != nil {
						b.Fatal(err)
					}
					fmt.Fprintf(&stream, "---\n%s\n", text)
				}
				sources[path] = stream.String()
			}
			sources.enter(b)

			for _, path := range []string{"a.json", "a.yaml", "a.jsonnet"} {
				b.Run(strings.TrimPrefix(path, "a."), func(b *testing.B) {
					b.ReportAllocs()
					for b.Loop() {
						if objects, err := render.Source(b.Context(), path, opts); len(objects) != count {
							b.Fatalf("got %d objects, %v", len(objects), err)
						}
					}
				})
			}
		})
	}
}
