package addon_test

import (
	"fmt"
	"strings"
)

const (
	rbac = "rbac.authorization.k8s.io/v1"

	// JSONPaths into a workload.
	podSpec   = ".spec.template.spec"
	container = podSpec + ".containers[0]"

	widgetCRD = "CustomResourceDefinition/widgets.$NS.example.com"
)

func list(manifests ...string) []string { return manifests }

func configMap(name, data string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {%s}}`, name, data)
}

func secret(name, stringData string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {%s}}`, name, stringData)
}

func namespace(name string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, name)
}

func service(name, ports string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {selector: {app: %[1]s}, ports: [%s]}}`, name, ports)
}

// claim needs a volume, or else is never ready.
func claim(name string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s},
		spec: {accessModes: [ReadWriteOnce], storageClassName: $NS, resources: {requests: {storage: 1Gi}}}}`, name)
}

const volume = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS},
	spec: {accessModes: [ReadWriteOnce], storageClassName: $NS, capacity: {storage: 1Gi}, hostPath: {path: /srv/data}}}`

// A workload is a Deployment of one pod, unless its fields say otherwise.
type workload struct {
	kind, name, image    string
	spec, pod, container string // more fields of each
}

func (l workload) String() string {
	or := func(value, fallback string) string {
		if value == "" {
			return fallback
		}
		return value
	}
	more := func(fields string) string { return strings.TrimSuffix(", "+fields, ", ") }
	kind, name := or(l.kind, "Deployment"), or(l.name, "web")
	head := fmt.Sprintf("selector: {matchLabels: {app: %s}}, ", name)
	if kind == "Job" {
		head, l.pod = "", "restartPolicy: Never"+more(l.pod)
	}
	return fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {%stemplate: {metadata: {labels: {app: %[3]s}},
		spec: {containers: [{name: app, image: "%[5]s"%s}]%s}}%s}}`,
		apiVersions[kind], kind, name, head, or(l.image, "app:1"), more(l.container), more(l.pod), more(l.spec))
}

// mounting returns a Deployment that mounts a ConfigMap.
func mounting(configMap, image string) string {
	return workload{
		image:     image,
		pod:       "volumes: [{name: conf, configMap: {name: " + configMap + "}}]",
		container: "volumeMounts: [{name: conf, mountPath: /etc/app}]",
	}.String()
}

// crd defines Widget with those properties in its spec, at v1 unless versions
// are given. The first is the one that is stored.
func crd(properties string, versions ...string) string {
	if versions == nil {
		versions = list("v1")
	}
	var served []string
	for i, version := range versions {
		served = append(served, fmt.Sprintf(`{name: %s, served: true, storage: %t,
			schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%s}}}}}}`, version, i == 0, properties))
	}
	return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$NS.example.com},
		spec: {group: $NS.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [` + strings.Join(served, ", ") + `]}}`
}

const size = "size: {type: integer}"

func widget(name, spec string) string {
	return fmt.Sprintf(`{apiVersion: $NS.example.com/v1, kind: Widget, metadata: {name: %s}, spec: {%s}}`, name, spec)
}

// withMeta adds fields to a manifest's metadata.
func withMeta(manifest, fields string) string {
	return strings.Replace(manifest, "metadata: {", "metadata: {"+fields+", ", 1)
}

// in puts a manifest in a namespace.
func in(namespace, manifest string) string { return withMeta(manifest, "namespace: "+namespace) }

// withField adds top-level fields to a manifest.
func withField(manifest, fields string) string { return "{" + fields + ", " + manifest[1:] }

func binding(role string) string {
	return `{apiVersion: ` + rbac + `, kind: RoleBinding, metadata: {name: x}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ` + role + `}}`
}
