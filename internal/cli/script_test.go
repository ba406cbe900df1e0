package cli_test

import (
	"context"
	"errors"
	"flag"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/internal/cli"
	"github.com/fitout-dev/fitout/internal/testcluster"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

// patience bounds a wait that should end at once, so that a fault is no hang.
const patience = 2 * time.Minute

func TestMain(m *testing.M) {
	main := func() { os.Exit(cli.Main()) }
	testscript.Main(m, map[string]func(){"fitout": main, "kubectl-fitout": main})
}

// TestScripts runs the transcripts in testdata. They share a cluster, in which
// each has a default namespace named after its file, and must give its add-ons
// names of their own. $CLOSED is an address at which nothing listens.
//
// Besides testscript's commands, they have:
//
//	exits CODE COMMAND...     run a command, which must exit with CODE
//	await PATTERN COMMAND...  run a command until its output matches
//	[!] wrote                 did fitout write to the cluster since the last "wrote"?
//	[!] kube get RESOURCE NAME
//	kube create|patch RESOURCE NAME YAML
//	kube delete RESOURCE NAME
//
// kube stands for a person with kubectl. NAME may be NAMESPACE/NAME, or /NAME
// for an object with no namespace. The patch is a merge patch.
func TestScripts(t *testing.T) {
	runScripts(t, "testdata")
}

func runScripts(t *testing.T, dir string, vars ...string) {
	t.Helper()
	cluster := sharedCluster(t)
	t.Parallel()
	client, err := dynamic.NewForConfig(cluster.Config)
	check(t, err)
	testscript.Run(t, testscript.Params{
		Dir:                 dir,
		UpdateScripts:       *update,
		RequireExplicitExec: true,
		RequireUniqueNames:  true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, vars...)
			return setUp(env, cluster)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits,
			"await": func(ts *testscript.TestScript, neg bool, args []string) { await(t.Context(), ts, neg, args) },
			"kube":  func(ts *testscript.TestScript, neg bool, args []string) { kube(t.Context(), client, ts, neg, args) },
			"wrote": wrote,
		},
	})
}

var shared struct {
	sync.Mutex
	cluster *testcluster.Cluster
	users   int
}

// sharedCluster returns the cluster of all the tests that ask for it before
// they call t.Parallel. It ends with the last of them, so each round of -count
// starts empty.
func sharedCluster(t *testing.T) *testcluster.Cluster {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	if shared.users == 0 {
		var err error
		shared.cluster, err = testcluster.Start(t.Context(), testcluster.Options{Log: os.Stderr})
		check(t, err)
	}
	shared.users++
	t.Cleanup(func() {
		shared.Lock()
		defer shared.Unlock()
		if shared.users--; shared.users == 0 {
			check(t, shared.cluster.Stop())
		}
	})
	return shared.cluster
}

func setUp(env *testscript.Env, cluster *testcluster.Cluster) error {
	tap, err := newTap(cluster.Config)
	if err != nil {
		return err
	}
	server := httptest.NewServer(tap)
	env.Defer(server.Close)
	env.Values[tapKey{}] = tap

	closed, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	if err := closed.Close(); err != nil {
		return err
	}
	namespace := strings.TrimPrefix(filepath.Base(env.WorkDir), "script-")
	kubeconfig := filepath.Join(env.WorkDir, ".kubeconfig")
	env.Setenv("CLOSED", closed.Addr().String())
	env.Setenv("KUBECONFIG", kubeconfig)
	env.Setenv("GORACE", "atexit_sleep_ms=0") // or each command would idle for a second
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: server.URL}},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", Namespace: namespace}},
		CurrentContext: "test",
	}, kubeconfig)
}

// A tap passes one script's requests on to the API server, and notes the writes.
type tap struct {
	proxy *httputil.ReverseProxy

	mu     sync.Mutex
	writes []string
}

type tapKey struct{}

func newTap(config *rest.Config) (*tap, error) {
	target, err := url.Parse(config.Host)
	if err != nil {
		return nil, err
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	// Without this, each request that fitout cancels would be logged.
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, err error) {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
	proxy.Transport, err = rest.TransportFor(config)
	return &tap{proxy: proxy}, err
}

func (t *tap) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	asksForRights := strings.HasPrefix(r.URL.Path, "/apis/authorization.k8s.io/")
	if r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") && !asksForRights {
		t.mu.Lock()
		t.writes = append(t.writes, r.Method+" "+r.URL.Path)
		t.mu.Unlock()
	}
	t.proxy.ServeHTTP(w, r)
}

func wrote(ts *testscript.TestScript, neg bool, _ []string) {
	t := ts.Value(tapKey{}).(*tap)
	t.mu.Lock()
	defer t.mu.Unlock()
	if neg == (len(t.writes) > 0) {
		ts.Fatalf("fitout made %d writes: %q", len(t.writes), t.writes)
	}
	t.writes = nil
}

func exits(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 2 {
		ts.Fatalf("usage: exits CODE COMMAND...")
	}
	if code := exitCode(ts.Exec(args[1], args[2:]...)); strconv.Itoa(code) != args[0] {
		ts.Fatalf("the exit code is %d, want %s", code, args[0])
	}
}

// exitCode returns -1 for a command that did not start, or was killed.
func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

func await(ctx context.Context, ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 2 {
		ts.Fatalf("usage: await PATTERN COMMAND...")
	}
	pattern, err := regexp.Compile("(?m)" + args[0])
	ts.Check(err)
	ts.Check(wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		_ = ts.Exec(args[1], args[2:]...) // only the output counts
		return pattern.MatchString(ts.ReadFile("stdout") + ts.ReadFile("stderr")), nil
	}))
}

func kube(ctx context.Context, client dynamic.Interface, ts *testscript.TestScript, neg bool, args []string) {
	if len(args) < 3 {
		ts.Fatalf("usage: kube VERB RESOURCE NAME [YAML]")
	}
	namespace, name, ok := strings.Cut(args[2], "/")
	if !ok {
		namespace, name = ts.Name(), args[2]
	}
	// A resource that the server lacks would pass for an object that it lacks.
	resource := schema.ParseGroupResource(args[1]).WithVersion("v1")
	objects := client.Resource(resource).Namespace(namespace)
	_, err := objects.List(ctx, metav1.ListOptions{Limit: 1})
	ts.Check(err)

	var u *unstructured.Unstructured
	switch verb := args[0]; {
	case verb == "get" && neg:
		if _, err = objects.Get(ctx, name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			ts.Fatalf("want no such object, got the error %v", err)
		}
	case verb == "get":
		u, err = objects.Get(ctx, name, metav1.GetOptions{})
		ts.Check(err)
		u.SetManagedFields(nil)
		text, err := yaml.Marshal(u.Object)
		ts.Check(err)
		_, err = ts.Stdout().Write(text)
		ts.Check(err)
	case verb == "patch" && len(args) == 4 && !neg:
		patch, err := yaml.YAMLToJSON([]byte(args[3]))
		ts.Check(err)
		_, err = objects.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "a-person"})
		ts.Check(err)
	case verb == "create" && len(args) == 4 && !neg:
		u = &unstructured.Unstructured{}
		ts.Check(yaml.Unmarshal([]byte(args[3]), &u.Object))
		u.SetName(name)
		_, err = objects.Create(ctx, u, metav1.CreateOptions{FieldManager: "a-person"})
		ts.Check(err)
	case verb == "delete" && !neg:
		ts.Check(objects.Delete(ctx, name, metav1.DeleteOptions{}))
	default:
		ts.Fatalf("usage: kube VERB RESOURCE NAME [YAML]")
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
