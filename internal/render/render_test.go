package render_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/fitout-dev/fitout/internal/object"
	"github.com/fitout-dev/fitout/internal/render"
)

// files maps paths to content. "-> target" makes a symbolic link.
type files map[string]string

// enter writes the files into a new working directory.
func (f files) enter(t testing.TB) {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, content := range f {
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			err = errors.Join(err, os.Symlink(target, path))
		} else {
			err = errors.Join(err, os.WriteFile(path, []byte(content), 0o600))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// named returns an object that is valid as JSON, YAML and Jsonnet.
func named(name string) string {
	return `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "` + name + `"}}`
}

func origins(objects []object.Object) string {
	var all []string
	for _, o := range objects {
		all = append(all, o.GetName()+" at "+o.Origin)
	}
	return strings.Join(all, ", ")
}

func TestSource(t *testing.T) {
	for _, tt := range []struct {
		name, path string
		files      files
		want       string
	}{
		{"stdin", "-", nil, "in at <stdin>:1"},
		{"upper-case extension", "A.YML", files{"A.YML": named("a")}, "a at A.YML:1"},
		{"no extension", "a", files{"a": named("a")}, "a at a:1"},
		{"program", "a.jsonnet", files{"a.jsonnet": "{z: [" + named("a") + "], b: " + named("b") + "}"}, "b at a.jsonnet: b, a at a.jsonnet: z[0]"},
		{"library by name", "a.libsonnet", files{"a.libsonnet": named("a")}, "a at a.libsonnet"},
		{"empty program", "a.jsonnet", files{"a.jsonnet": "null"}, ""},
		{"empty folder", ".", nil, ""},
		{"folder with a main file", "d", files{"d/main.jsonnet": named("a"), "d/data.yaml": "x: 1", "d/jsonnetfile.json": "{}"}, "a at d/main.jsonnet"},
		{"folder", ".", files{
			"a.yaml": named("a"), "b/c.JSONNET": named("c"), "b/d.json": named("d"), "e.jsonnet": "import 'e.libsonnet'", "e.libsonnet": named("e"),
			"vendor/f.yml": named("f"), "z.yaml": named("a"), "README.md": "x", ".hidden.yaml": "x", ".git/x.yaml": "x",
		}, "a at a.yaml:1, c at b/c.JSONNET, d at b/d.json:1, e at e.jsonnet, f at vendor/f.yml:1"},
		{"links", "d", files{"d/a.yaml": "-> ../a", "a": named("a"), "d/x": "-> ../o", "d/y": "-> ../o", "o/b.yaml": named("b")}, "a at d/a.yaml:1, b at d/x/b.yaml:1"},
		{"folders that link to each other", ".", files{"a/b": "-> ../b", "b/a": "-> ../a", "b/x.yaml": named("x")}, "x at a/b/x.yaml:1"},
		{"Flux's Kustomization", "k.yaml", files{"k.yaml": "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: k}}"}, "k at k.yaml:1"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			tt.files.enter(t)
			objects, err := render.Source(t.Context(), tt.path, render.Options{Stdin: strings.NewReader(named("in"))})
			if got := origins(objects); err != nil || got != tt.want {
				t.Errorf("got %q, %v; want %q", got, err, tt.want)
			}
		})
	}
}

func TestSourceErrors(t *testing.T) {
	for _, tt := range []struct {
		name, path string
		files      files
		want       string
	}{
		{"missing", "a.yaml", nil, "a.yaml: no such file"},
		{"no stdin", "-", nil, "there is no standard input"},
		{"URL", "https://user:password@example.com/a.yaml", nil, "https:// sources are not supported"},
		{"other type", "a.tgz", files{"a.tgz": ""}, "a.tgz: files of this type are not supported"},
		{"chart", ".", files{"Chart.yaml": "", "main.jsonnet": "{}"}, "Chart.yaml: Helm charts are not supported"},
		{"chart below", ".", files{"c/Chart.yaml": ""}, "c/Chart.yaml: Helm charts are not supported"},
		{"kustomization", ".", files{"Kustomization": ""}, "Kustomization: Kustomize is not supported"},
		{"kustomization by name", "kustomization.yml", files{"kustomization.yml": ""}, "kustomization.yml: Kustomize is not supported"},
		{"kustomization by kind", "k.yaml", files{"k.yaml": "{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization}"}, "k.yaml:1: Kustomize is not supported"},
		{"stack", ".", files{"s.yaml": "{apiVersion: fitout.dev/v1alpha1, kind: Stack, name: s}"}, "s.yaml:1: stack files are not supported"},
		{"Jsonnet project", "p", files{"p/jsonnetfile.json": "{}", "p/a.jsonnet": "{}"}, "p: a Jsonnet project cannot be read as a folder"},
		{"data in a folder", ".", files{"values.yaml": "a: {}"}, "values.yaml:1: not a Kubernetes object"},
		{"broken link", ".", files{"more": "-> gone"}, "more: no such file"},
		{"link to itself", ".", files{"a": "-> a"}, "a: too many levels of symbolic links"},
		{"link upwards", "d", files{"d/up": "-> ..", "other.yaml": named("a")}, "d/up: the link leads to a folder that contains it"},
		{"device", ".", files{"a.yaml": "-> " + os.DevNull}, "a.yaml: not a regular file"},
		{"no name", "a.jsonnet", files{"a.jsonnet": "{a: " + named("") + "}"}, "a.jsonnet: a: ConfigMap has no name"},
		{"conflict", ".", files{"a.yaml": named("a"), "b.jsonnet": named("a") + "{data: {}}"}, "b.jsonnet: ConfigMap a: already declared differently at a.yaml:1"},
		{"second program fails", ".", files{"a.jsonnet": "{}", "b.jsonnet": "error 'no'"}, "b.jsonnet:1:1: no"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			tt.files.enter(t)
			_, err := render.Source(t.Context(), tt.path, render.Options{})
			if err == nil || !strings.HasPrefix(err.Error(), tt.want) {
				t.Errorf("got error %v\nwant one that starts with %s", err, tt.want)
			}
		})
	}
}

func TestEncodings(t *testing.T) {
	const program = "{apiVersion: 'v1', kind: 'X', metadata: {name: 'a'}, int: 1, float: 0.5, text: |||\n  é\n\n  b\n|||}\n"
	clean := files{
		"a.yaml":      "apiVersion: v1\nkind: X\nmetadata: {name: a}\nint: 1\nfloat: 0.5\ntext: |\n  é\n\n  b\n---\n",
		"a.json":      `{"apiVersion": "v1", "kind": "X", "metadata": {"name": "a"}, "int": 1, "float": 0.5, "text": "é\n\nb\n"}` + "\n",
		"a.jsonnet":   program,
		"b.libsonnet": program,
		"b.jsonnet":   "import 'b.libsonnet'\n",
	}
	want := map[string]any{
		"apiVersion": "v1", "kind": "X", "metadata": map[string]any{"name": "a"},
		"int": int64(1), "float": 0.5, "text": "é\n\nb\n",
	}
	for name, encode := range map[string]func(string) (string, error){
		"UTF-8":       unicode.UTF8.NewEncoder().String,
		"UTF-8, mark": unicode.UTF8BOM.NewEncoder().String,
		"UTF-16":      unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String,
	} {
		t.Run(name, func(t *testing.T) {
			saved := make(files)
			for path, text := range clean {
				var err error
				if saved[path], err = encode(strings.ReplaceAll(text, "\n", "\r\n")); err != nil {
					t.Fatal(err)
				}
			}
			saved.enter(t)
			// Equal objects collapse into one, and unequal ones are an error.
			objects, err := render.Source(t.Context(), ".", render.Options{})
			if err != nil || len(objects) != 1 {
				t.Fatalf("got %s, %v", origins(objects), err)
			}
			if diff := cmp.Diff(want, objects[0].Object); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestVariables(t *testing.T) {
	files{
		"app/main.jsonnet": "function(a, b, c, d) " + named("x") +
			"{tla: std.trace('hello', [a, b, c, d]), ext: std.map(std.extVar, ['a', 'b', 'c', 'd'])}",
		"vars/text":           "raw\r\n",
		"vars/code.jsonnet":   "import 'which.libsonnet'",
		"vars/bad.jsonnet":    "\n[",
		"lib/which.libsonnet": "'search path'", "vars/which.libsonnet": "'beside the file'",
	}.enter(t)
	var trace strings.Builder
	str, code := map[string]string{"a": "1"}, map[string]string{"b": "import 'which.libsonnet'"}
	strFile, codeFile := map[string]string{"c": "vars/text"}, map[string]string{"d": "vars/code.jsonnet"}
	objects, err := render.Source(t.Context(), "app", render.Options{
		Trace: &trace, JPath: []string{"lib"},
		ExtStr: str, ExtCode: code, ExtStrFile: strFile, ExtCodeFile: codeFile,
		TLAStr: str, TLACode: code, TLAStrFile: strFile, TLACodeFile: codeFile,
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range []string{"ext", "tla"} {
		if diff := cmp.Diff([]any{"1", "search path", "raw\r\n", "beside the file"}, objects[0].Object[family]); diff != "" {
			t.Errorf("%s (-want +got):\n%s", family, diff)
		}
	}
	if got, want := trace.String(), "TRACE: app/main.jsonnet:1 hello\n"; got != want {
		t.Errorf("got the trace %q, want %q", got, want)
	}

	for want, opts := range map[string]render.Options{
		"--ext-code a: already set by another --ext flag": {ExtStr: str, ExtCode: str},
		"--tla-str-file a: 1: no such file":               {TLAStrFile: str},
		"vars/bad.jsonnet:2:2: Unexpected end of file":    {ExtCodeFile: map[string]string{"a": "vars/bad.jsonnet"}},
	} {
		if _, err := render.Source(t.Context(), "app", opts); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got error %v\nwant one that starts with %s", err, want)
		}
	}
}

func TestCancelWhileReading(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stdin, feed := io.Pipe()
	defer func() { _ = feed.Close() }()
	go func() {
		_, _ = feed.Write([]byte("#")) // returns once Source is reading
		cancel()
	}()
	if _, err := render.Source(ctx, "-", render.Options{Stdin: stdin}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestName(t *testing.T) {
	long := strings.Repeat("a", 64)
	files{"My_App.v2.YAML": "", "web/main.jsonnet": "", "web/db.json": "", "a.b/main.yaml": "", "two words.yaml": "", "_x.yaml": "", long: ""}.enter(t)
	t.Chdir("web")
	for path, want := range map[string]string{
		"../My_App.v2.YAML": "my-app-v2", "db.json": "db", "main.jsonnet": "web", ".": "web", "../a.b/": "a-b", "../a.b/main.yaml": "a-b",
	} {
		if got, err := render.Name(path); got != want || err != nil {
			t.Errorf("Name(%q) = %q, %v; want %q", path, got, err, want)
		}
	}
	for path, want := range map[string]string{
		"-": "--name", "../two words.yaml": "--name", "../_x.yaml": "--name", "../" + long: "--name", os.DevNull: "--name",
		"gone.yaml": "no such file", "oci://registry/chart": "not supported",
	} {
		if got, err := render.Name(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Name(%q) = %q, %v; want an error with %q", path, got, err, want)
		}
	}
}
