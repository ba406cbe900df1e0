package main

import (
	"bufio"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"slices"
	"text/template"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

const objectsPerNamespace = 50

//go:embed namespace.tmpl
var namespaceText string

var namespaceTemplate = template.Must(template.New("namespace").Funcs(template.FuncMap{
	"metadata": func(namespace, prefix string, i int) string {
		return fmt.Sprintf(`{"name": "%[2]s-%[3]d", "namespace": %[1]q, "labels": {"app": "%[2]s-%[3]d"}}`, namespace, prefix, i)
	},
	// noise keeps the data from compressing better than real data would.
	"noise": func(seed ...any) string {
		var text []byte
		for _, part := range seed {
			text = fmt.Append(text, part)
		}
		return fmt.Sprintf("%x", sha256.Sum256(text))
	},
	"base64": func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
	"mod":    func(a, b int) int { return a % b },
}).Parse(namespaceText))

// A workload is a set of objects. Its revisions differ in one value of one
// ConfigMap.
type workload struct {
	namespaces int
}

func (w workload) objects() int { return w.namespaces * objectsPerNamespace }

func namespaceName(n int) string { return fmt.Sprintf("bench-%03d", n) }

func (w workload) write(path, revision string) (err error) {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	out := bufio.NewWriter(file)
	for n := range w.namespaces {
		data := struct{ Namespace, Revision string }{namespaceName(n), "1"}
		if n == 0 {
			data.Revision = revision
		}
		if err := namespaceTemplate.Execute(out, data); err != nil {
			return err
		}
	}
	return out.Flush()
}

// createNamespaces does the part that is not timed.
func (w workload) createNamespaces(ctx context.Context, config *rest.Config) error {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	for n := range w.namespaces {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespaceName(n)}}
		if _, err := client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return nil
}

// awaitRollouts returns when the controllers have caught up. Without it, the
// quicker tool's next apply would share the machine with more of their work.
func awaitRollouts(ctx context.Context, config *rest.Config) error {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, time.Second, 20*time.Minute, false, func(ctx context.Context) (bool, error) {
		list, err := client.AppsV1().Deployments(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
		if err != nil {
			return false, err
		}
		return !slices.ContainsFunc(list.Items, func(d appsv1.Deployment) bool { return d.Status.AvailableReplicas < *d.Spec.Replicas }), nil
	})
}

// verify checks that the cluster holds the given revision, so that a tool cannot
// win by doing less.
func (w workload) verify(ctx context.Context, config *rest.Config, revision string) error {
	lister, err := metadata.NewForConfig(config)
	if err != nil {
		return err
	}
	found := 0
	for _, resource := range []schema.GroupVersionResource{
		{Version: "v1", Resource: "configmaps"},
		{Version: "v1", Resource: "secrets"},
		{Version: "v1", Resource: "serviceaccounts"},
		{Version: "v1", Resource: "services"},
		{Group: "apps", Version: "v1", Resource: "deployments"},
		{Group: "rbac.authorization.k8s.io", Version: "v1", Resource: "roles"},
	} {
		list, err := lister.Resource(resource).List(ctx, metav1.ListOptions{LabelSelector: "app"})
		if err != nil {
			return err
		}
		found += len(list.Items)
	}
	if found != w.objects() {
		return fmt.Errorf("the cluster has %d of the %d objects", found, w.objects())
	}

	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	changed, err := client.CoreV1().ConfigMaps(namespaceName(0)).Get(ctx, "cm-14", metav1.GetOptions{})
	if err != nil {
		return err
	}
	if got := changed.Data["rev"]; got != revision {
		return fmt.Errorf("the cluster has revision %q, want %q", got, revision)
	}
	return nil
}
