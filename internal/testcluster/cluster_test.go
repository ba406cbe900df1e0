package testcluster

import (
	"bufio"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fitout-dev/fitout/internal/testcluster/binaries"
)

func TestKubeconfigConnects(t *testing.T) {
	t.Parallel()
	config, err := clientcmd.BuildConfigFromFlags("", shared.Kubeconfig)
	check(t, err)
	version, err := kubernetes.NewForConfigOrDie(config).Discovery().ServerVersion()
	check(t, err)
	if !strings.HasPrefix(version.GitVersion, "v1.") {
		t.Errorf("the server's version is %s, want a release", version.GitVersion)
	}
}

func TestCommandSeesOnlyThisCluster(t *testing.T) {
	t.Setenv("KUBECONFIG", "the-users-own")
	t.Setenv("KUBECACHEDIR", "the-users-own")
	got, err := shared.Command(t.Context(), "/bin/sh", "-c", `echo "$KUBECONFIG,$KUBECACHEDIR,$HOME"`).Output()
	check(t, err)
	if want := shared.Kubeconfig + ",," + filepath.Join(shared.Dir, "home") + "\n"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// With too old an etcd the server refuses to stream a list, and informers fall
// back in silence to a path that real clusters do not take.
func TestListsCanBeStreamed(t *testing.T) {
	t.Parallel()
	stream, err := shared.client.CoreV1().Namespaces().Watch(t.Context(), metav1.ListOptions{
		SendInitialEvents:    new(true),
		ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan,
		AllowWatchBookmarks:  true,
	})
	check(t, err)
	defer stream.Stop()
	if event := <-stream.ResultChan(); event.Type != watch.Added {
		t.Errorf("the first event is %s %v, want a Namespace", event.Type, event.Object)
	}
}

func TestRBACIsEnforced(t *testing.T) {
	t.Parallel()
	config := rest.CopyConfig(shared.Config)
	config.Impersonate.UserName = "nobody"
	_, err := kubernetes.NewForConfigOrDie(config).CoreV1().Secrets("default").List(t.Context(), metav1.ListOptions{})
	if !apierrors.IsForbidden(err) {
		t.Errorf("listing Secrets without rights: got %v, want Forbidden", err)
	}
}

func TestWebhookByURLIsCalled(t *testing.T) {
	t.Parallel()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			t.Error(err)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Result: &metav1.Status{Message: "not today"}}
		if err := json.NewEncoder(w).Encode(review); err != nil {
			t.Error(err)
		}
	}))
	defer server.Close()

	newNamespace(t, shared).expectWebhookError(t, "not today", registrationv1.WebhookClientConfig{
		URL:      &server.URL,
		CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
	})
}

func TestWebhookBehindServiceIsNotDialled(t *testing.T) {
	t.Parallel()
	ns := newNamespace(t, shared)
	ns.createService(t)
	ns.expectWebhookError(t, "simulated-nodes-have-no-network", registrationv1.WebhookClientConfig{
		Service: &registrationv1.ServiceReference{Namespace: ns.name, Name: "app"},
	})
}

// expectWebhookError puts a webhook in front of the namespace's Secrets, and
// waits until creating one fails with the given text.
func (ns namespace) expectWebhookError(t *testing.T, want string, client registrationv1.WebhookClientConfig) {
	t.Helper()
	_, err := ns.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(t.Context(), &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: ns.name},
		Webhooks: []registrationv1.ValidatingWebhook{{
			Name:                    "test.fitout.dev",
			ClientConfig:            client,
			NamespaceSelector:       &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: ns.name}},
			SideEffects:             new(registrationv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create},
				Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"secrets"}},
			}},
		}},
	}, metav1.CreateOptions{})
	check(t, err)
	eventually(t, func() error {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{GenerateName: "probe-"}}
		_, err := ns.CoreV1().Secrets(ns.name).Create(t.Context(), secret, metav1.CreateOptions{})
		return errorContains(err, want)
	})
}

func TestAPIOnlyClusterSurvivesALostPortAndCleansUp(t *testing.T) {
	t.Parallel()
	thief, err := net.Listen("tcp4", "127.0.0.1:0")
	check(t, err)
	defer func() { check(t, thief.Close()) }()
	picks := 0
	pickPort := func() (int, error) {
		if picks++; picks == 1 {
			return thief.Addr().(*net.TCPAddr).Port, nil
		}
		return freePort()
	}

	c := &Cluster{}
	t.Cleanup(func() { check(t, c.Stop()) })
	check(t, c.start(t.Context(), Options{APIOnly: true}, pickPort))
	nodes, err := c.client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	check(t, err)
	if len(nodes.Items) > 0 {
		t.Errorf("got %d nodes, want none", len(nodes.Items))
	}
	check(t, errorContains(c.SetNodeDown(t.Context(), "node-1", true), "no nodes"))

	check(t, c.Stop())
	check(t, refused(c.Config.Host))
	if _, err := os.Stat(c.Dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the folder after Stop: got %v, want it gone", err)
	}
}

func TestClusterDiesWithItsParentAndFreesItsFolder(t *testing.T) {
	t.Parallel()
	opts := Options{Dir: t.TempDir(), APIOnly: true}
	self, err := os.Executable()
	check(t, err)
	parent := exec.CommandContext(t.Context(), self)
	parent.Env, parent.Stderr = append(os.Environ(), holdEnv+"="+opts.Dir), os.Stderr
	_, err = parent.StdinPipe()
	check(t, err)
	stdout, err := parent.StdoutPipe()
	check(t, err)
	check(t, parent.Start())
	url, err := bufio.NewReader(stdout).ReadString('\n')
	check(t, err)

	_, err = Start(t.Context(), opts)
	check(t, errorContains(err, "another cluster is running"))

	check(t, parent.Process.Kill())
	check(t, errorContains(parent.Wait(), "killed"))
	eventually(t, func() error { return refused(strings.TrimSpace(url)) })
	start(t, opts)
}

func TestStartFailureShowsTheLog(t *testing.T) {
	assets := t.TempDir()
	for _, program := range []string{binaries.APIServer, binaries.ControllerManager, binaries.Scheduler} {
		script := fmt.Sprintf("#!/bin/sh\necho 'last words of %s' >&2\nexit 3\n", program)
		check(t, os.WriteFile(filepath.Join(assets, program), []byte(script), 0o700))
	}
	t.Setenv("KUBEBUILDER_ASSETS", assets)

	_, err := Start(t.Context(), Options{})
	check(t, errorContains(err, "kube-apiserver ended (exit status 3); its log ends:\n\tlast words of kube-apiserver"))
}

// refused returns nil if nothing listens at the URL.
func refused(url string) error {
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "https://"))
	if err == nil {
		return errors.Join(fmt.Errorf("%s still listens", url), conn.Close())
	}
	if errors.Is(err, syscall.ECONNREFUSED) {
		return nil
	}
	return err
}

func errorContains(err error, want string) error {
	got := fmt.Sprint(err)
	if err == nil || !strings.Contains(got, want) {
		return fmt.Errorf("got the error %q, want one with %q", got, want)
	}
	return nil
}
