package addon_test

import (
	"context"
	"fmt"
	"log"
	"os"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fitout-dev/fitout/addon"
)

// greeter is an add-on as a function of its options.
func greeter(registry, greeting string) addon.Addon {
	meta := metav1.ObjectMeta{Name: "greeter"}
	labels := map[string]string{"app": "greeter"}
	return addon.Addon{
		Name:      "greeter",
		Namespace: "greetings",
		Owner:     "example-program",
		Objects: []runtime.Object{
			&corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{"GREETING": greeting}},
			&appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
				Selector: &metav1.LabelSelector{MatchLabels: labels},
				Template: corev1.PodTemplateSpec{
					ObjectMeta: metav1.ObjectMeta{Labels: labels},
					Spec: corev1.PodSpec{Containers: []corev1.Container{{
						Name:  "greeter",
						Image: registry + "/greeter:1.0",
						EnvFrom: []corev1.EnvFromSource{{
							ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: meta.Name}},
						}},
					}}},
				},
			}},
		},
	}
}

// This program builds its objects in code, and applies them three times: to
// install them, to change nothing, and to change the config, which rolls the pods.
func Example() {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		log.Fatal(err)
	}
	engine, err := addon.New(config, addon.Config{})
	if err != nil {
		log.Fatal(err)
	}
	for _, greeting := range []string{"hello", "hello", "good day"} {
		result, err := engine.Apply(context.Background(), greeter("registry.example", greeting), addon.Options{})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("revision %d is %s\n", result.Revision, result.Health)
		for _, change := range result.Changes {
			fmt.Println(" ", change.Action, change.ID)
		}
	}
	// Output:
	// revision 1 is ready
	//   created Namespace greetings
	//   created ConfigMap greetings/greeter
	//   created Deployment greetings/greeter
	// revision 1 is ready
	//   unchanged ConfigMap greetings/greeter
	//   unchanged Deployment greetings/greeter
	// revision 2 is ready
	//   updated ConfigMap greetings/greeter
	//   updated Deployment greetings/greeter
}
