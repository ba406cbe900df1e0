package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v2"
	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/fitout-dev/fitout/internal/object"
)

func (a *app) renderCommand() *cobra.Command {
	var (
		source sourceFlags
		output string
	)
	cmd := &cobra.Command{
		Use:   "render PATH",
		Short: "Print a source's objects, without a cluster",
		Long: "Print a source's objects, without a cluster and with nothing of fitout's on them.\n" +
			"Secrets are printed as they are.\n\n" + sourceHelp,
		Example: `  fitout render metallb.jsonnet
  fitout render -J vendor --tla-str env=prod main.jsonnet -o json`,
		Args: onePath,
		RunE: func(cmd *cobra.Command, args []string) error {
			write := map[string]func(io.Writer, []object.Object) error{"yaml": writeYAML, "json": writeList}[output]
			if write == nil {
				return usageError(cmd, fmt.Errorf("-o takes yaml or json, not %q", output))
			}
			objects, err := a.render(cmd.Context(), args[0], &source)
			if err != nil {
				return err
			}
			if namespace := *a.connection.Namespace; namespace != "" {
				setNamespace(objects, namespace)
			}
			buffered := bufio.NewWriter(a.out.data())
			return errors.Join(write(buffered, objects), buffered.Flush())
		},
	}
	source.register(cmd.Flags())
	outputFlag(cmd, &output, "yaml", "json")
	return cmd
}

// outputFlag adds -o, whose default is the first format.
func outputFlag(cmd *cobra.Command, output *string, first, second string) {
	cmd.Flags().StringVarP(output, "output", "o", first, "print as `FORMAT`: "+first+" or "+second)
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{first, second}, cobra.ShellCompDirectiveNoFileComp))
}

// setNamespace does without a cluster what -n does with one. It takes a custom
// kind to be namespaced, unless the source's own CRD says otherwise.
func setNamespace(objects []object.Object, namespace string) {
	clusterScoped := make(map[[2]string]bool)
	for _, o := range objects {
		if spec := object.Map(o.Object, "spec"); o.GroupVersionKind().GroupKind() == object.CRD {
			clusterScoped[[2]string{object.String(spec, "group"), object.String(spec, "names", "kind")}] = object.String(spec, "scope") == "Cluster"
		}
	}
	for _, o := range objects {
		if o.GetNamespace() == "" && !clusterScoped[[2]string{o.GroupVersionKind().Group, o.GetKind()}] &&
			!openapi.IsCertainlyClusterScoped(kyaml.TypeMeta{APIVersion: o.GetAPIVersion(), Kind: o.GetKind()}) {
			o.SetNamespace(namespace)
		}
	}
}

func writeYAML(w io.Writer, objects []object.Object) error {
	for _, o := range objects {
		text, err := toYAML(o.Object)
		if err != nil {
			return o.Errorf("%w", err)
		}
		if _, err := io.WriteString(w, "---\n"+text); err != nil {
			return err
		}
	}
	return nil
}

func writeList(w io.Writer, objects []object.Object) error {
	items := make([]map[string]any, len(objects))
	for i, o := range objects {
		items[i] = o.Object
	}
	return writeJSON(w, struct {
		APIVersion string           `json:"apiVersion"`
		Kind       string           `json:"kind"`
		Items      []map[string]any `json:"items"`
	}{"v1", "List", items})
}

func writeJSON(w io.Writer, value any) error {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(w, defuse(b.String())) // the encoder escapes nothing above U+001F
	return err
}

// toYAML does not go through JSON, which would lose the characters that YAML
// needs escaped and JSON does not.
func toYAML(content map[string]any) (string, error) {
	text, err := yaml.Marshal(content)
	if err != nil || !bytes.ContainsFunc(text, isControl) {
		return string(text), err
	}
	// The encoder takes the controls of text direction to be printable. They can
	// be escaped only in double quotes, which only the newer library can ask for.
	var root yamlv3.Node
	if err := yamlv3.Unmarshal(text, &root); err != nil {
		return "", err
	}
	quoteControls(&root)
	var b strings.Builder
	encoder := yamlv3.NewEncoder(&b)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err = errors.Join(encoder.Encode(&root), encoder.Close())
	return defuse(b.String()), err
}

func quoteControls(node *yamlv3.Node) {
	if strings.ContainsFunc(node.Value, isControl) {
		node.Style = yamlv3.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		quoteControls(child)
	}
}
