package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fitout-dev/fitout/addon"
	"github.com/fitout-dev/fitout/internal/object"
	"github.com/fitout-dev/fitout/internal/render"
)

const sourceHelp = `PATH is a Jsonnet program, a YAML or JSON file, a folder of them, or - for
standard input.`

// sourceFlags are the flags of every command that renders a source.
type sourceFlags struct {
	name      string
	options   render.Options
	variables []*variableFlag
}

// A variableFlag gathers Jsonnet variables of one sort.
type variableFlag struct {
	name   string
	values []string
	into   *map[string]string
}

func (f *sourceFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVarP(&f.options.JPath, "jpath", "J", nil, "look for Jsonnet imports in `FOLDER`, after $KUBECFG_JPATH; the first wins")
	add := func(into *map[string]string, name, short, usage string) {
		v := &variableFlag{name: name, into: into}
		flags.StringArrayVarP(&v.values, name, short, nil, usage)
		f.variables = append(f.variables, v)
	}
	o := &f.options
	add(&o.ExtStr, "ext-str", "V", "set an external variable to a string; `NAME[=TEXT]` without = reads the environment")
	add(&o.ExtCode, "ext-code", "", "set an external variable to Jsonnet code, as `NAME[=CODE]`")
	add(&o.ExtStrFile, "ext-str-file", "", "set an external variable to a file's text, as `NAME=FILE`")
	add(&o.ExtCodeFile, "ext-code-file", "", "set an external variable to a file's code, as `NAME=FILE`")
	add(&o.TLAStr, "tla-str", "A", "set a top-level argument to a string, as `NAME[=TEXT]`")
	add(&o.TLACode, "tla-code", "", "set a top-level argument to Jsonnet code, as `NAME[=CODE]`")
	add(&o.TLAStrFile, "tla-str-file", "", "set a top-level argument to a file's text, as `NAME=FILE`")
	add(&o.TLACodeFile, "tla-code-file", "", "set a top-level argument to a file's code, as `NAME=FILE`")
}

// parse never quotes a value, which may be a secret.
func (v *variableFlag) parse() error {
	*v.into = make(map[string]string, len(v.values))
	for _, arg := range v.values {
		name, value, given := strings.Cut(arg, "=")
		switch {
		case name == "":
			return fmt.Errorf("--%s needs a name before the =", v.name)
		case !given && strings.HasSuffix(v.name, "-file"):
			return fmt.Errorf("--%s %s names no file; write %s=FILE", v.name, name, name)
		case !given:
			if value, given = os.LookupEnv(name); !given {
				return fmt.Errorf("--%s %s: the environment variable is not set; set it, or write %s=VALUE", v.name, name, name)
			}
		}
		(*v.into)[name] = value
	}
	return nil
}

func onePath(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return usageError(cmd, errors.New("give one PATH: a file, a folder, or - for standard input"))
	}
	return nil
}

func (a *app) render(ctx context.Context, path string, f *sourceFlags) ([]object.Object, error) {
	for _, v := range f.variables {
		if err := v.parse(); err != nil {
			return nil, err
		}
	}
	options := f.options
	options.Stdin, options.Trace = a.stdin, a.out.traces()
	options.JPath = slices.Concat(filepath.SplitList(os.Getenv("KUBECFG_JPATH")), options.JPath)
	objects, err := render.Source(ctx, path, options)
	return objects, cmp.Or(context.Cause(ctx), err)
}

// load renders a source as an add-on.
func (a *app) load(ctx context.Context, path string, f *sourceFlags) (addon.Addon, error) {
	loaded := addon.Addon{Name: f.name, Source: "standard input"}
	var err error
	if loaded.Name == "" {
		if loaded.Name, err = render.Name(path); err != nil {
			return loaded, err
		}
	}
	objects, err := a.render(ctx, path, f)
	if err != nil {
		return loaded, err
	}
	for _, o := range objects {
		loaded.Objects, loaded.Origins = append(loaded.Objects, o.Unstructured), append(loaded.Origins, o.Origin)
	}
	if path != "-" {
		if loaded.Source, err = filepath.Abs(path); err != nil {
			return loaded, err
		}
		if strings.HasPrefix(filepath.Base(path), "main.") { // one add-on, whether named by this file or by its folder
			loaded.Source = filepath.Dir(loaded.Source)
		}
	}
	loaded.Namespace, _, err = a.connection.ToRawKubeConfigLoader().Namespace()
	return loaded, err
}
