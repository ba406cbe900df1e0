package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/fitout-dev/fitout/internal/testcluster"
)

type demo struct {
	cluster *testcluster.Cluster
	client  kubernetes.Interface
	// installed is the state that the repair must bring back.
	installed state
}

// state holds the fields that get edited by hand.
type state struct {
	image, greeting, debug string
}

func (d *demo) install(ctx context.Context) (err error) {
	say("Install the add-on.")
	if err := d.fitout(ctx, 0, "apply", source); err != nil {
		return err
	}
	d.installed, err = d.read(ctx)
	return err
}

// tamper sends what the kubectl commands that it prints would send, so that the
// demo needs no kubectl.
func (d *demo) tamper(ctx context.Context) error {
	say("Someone changes the image and the greeting by hand, and adds a variable.")
	const (
		image     = "registry.example/hello:0.9"
		greeting  = `{"data":{"greeting":"Go away"}}`
		container = `{"spec":{"template":{"spec":{"containers":[{"name":%q,%s}]}}}}`
	)
	for _, edit := range []struct{ command, field string }{
		{"set image deployment/hello hello=" + image, `"image":"` + image + `"`},
		{"set env deployment/hello DEBUG=1", `"env":[{"name":"DEBUG","value":"1"}]`},
	} {
		fmt.Println("$ kubectl -n", name, edit.command)
		if _, err := d.client.AppsV1().Deployments(name).Patch(ctx, name, types.StrategicMergePatchType,
			fmt.Appendf(nil, container, name, edit.field), metav1.PatchOptions{FieldManager: "kubectl-set"}); err != nil {
			return err
		}
	}
	fmt.Printf("$ kubectl -n %s patch configmap/hello -p '%s'\n", name, greeting)
	if _, err := d.client.CoreV1().ConfigMaps(name).Patch(ctx, name, types.StrategicMergePatchType,
		[]byte(greeting), metav1.PatchOptions{FieldManager: "kubectl-patch"}); err != nil {
		return err
	}
	return d.awaitRollout(ctx)
}

func (d *demo) inspect(ctx context.Context) error {
	say("The add-on is still healthy, but it has drifted.")
	if err := d.fitout(ctx, 0, "status"); err != nil {
		return err
	}
	say("diff shows what apply would change, and exits 1.")
	return d.fitout(ctx, 1, "diff", source)
}

func (d *demo) repair(ctx context.Context) error {
	say("Repair it.")
	if err := d.fitout(ctx, 0, "apply", source); err != nil {
		return err
	}
	got, err := d.read(ctx)
	if err != nil {
		return err
	}
	want := d.installed
	want.debug = "1"
	if got != want {
		return fmt.Errorf("after the repair the cluster has %+v, want %+v", got, want)
	}
	say(fmt.Sprintf("The image is %s again and the greeting is %q.\n"+
		"# DEBUG=%s stays, because the add-on does not declare it. Nothing differs now.", got.image, got.greeting, got.debug))
	return d.fitout(ctx, 0, "diff", source)
}

func (d *demo) remove(ctx context.Context) error {
	say("Delete the add-on.")
	if err := d.fitout(ctx, 0, "delete", name, "--yes"); err != nil {
		return err
	}
	_, err := d.client.AppsV1().Deployments(name).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err == nil {
		return errors.New("the Deployment outlived its add-on")
	}
	return err
}

// fitout shows a command, runs it and checks its exit code.
func (d *demo) fitout(ctx context.Context, wantExit int, args ...string) error {
	line := "fitout " + strings.Join(args, " ")
	fmt.Println("$", line)
	cmd := d.cluster.Command(ctx, fitoutPath, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		return err
	}
	if cmd.ProcessState.ExitCode() != wantExit {
		return fmt.Errorf("%s: got %s, want exit status %d", line, cmd.ProcessState, wantExit)
	}
	return nil
}

func (d *demo) read(ctx context.Context) (state, error) {
	config, err := d.client.CoreV1().ConfigMaps(name).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return state{}, err
	}
	deployment, err := d.client.AppsV1().Deployments(name).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return state{}, err
	}
	container := deployment.Spec.Template.Spec.Containers[0]
	s := state{image: container.Image, greeting: config.Data["greeting"]}
	for _, env := range container.Env {
		if env.Name == "DEBUG" {
			s.debug = env.Value
		}
	}
	return s, nil
}

// awaitRollout keeps status from catching the Deployment half-way.
func (d *demo) awaitRollout(ctx context.Context) error {
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		deployment, err := d.client.AppsV1().Deployments(name).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		want, status := *deployment.Spec.Replicas, deployment.Status
		return status.ObservedGeneration == deployment.Generation &&
			status.Replicas == want && status.UpdatedReplicas == want && status.AvailableReplicas == want, nil
	})
	if err != nil {
		return fmt.Errorf("wait for the edits to roll out: %w", err)
	}
	return nil
}
