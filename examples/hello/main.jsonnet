// A small web service with its settings. Try it in `make sandbox`:
//
//   fitout apply examples/hello/main.jsonnet
//
// The add-on is named after this folder. kube.libsonnet is built into fitout.
// The image is made up, which the sandbox's simulated nodes do not mind.
local kube = import 'kube.libsonnet';

{
  local inNamespace = { metadata+: { namespace: $.namespace.metadata.name } },

  namespace: kube.Namespace('hello'),

  config: kube.ConfigMap('hello') + inNamespace {
    data: { greeting: 'Hello, world' },
  },

  secret: kube.Secret('hello') + inNamespace {
    data_: { token: 'not-a-real-token' },
  },

  deployment: kube.Deployment('hello') + inNamespace {
    spec+: {
      replicas: 2,
      // The library's default would make each rollout take half a minute.
      minReadySeconds: 0,
      template+: {
        spec+: {
          volumes_: { config: kube.ConfigMapVolume($.config) },
          containers_: {
            hello: kube.Container('hello') {
              image: 'registry.example/hello:1.0',
              env_: { TOKEN: kube.SecretKeyRef($.secret, 'token') },
              ports_: { http: { containerPort: 8080 } },
              volumeMounts_: { config: { mountPath: '/etc/hello' } },
            },
          },
        },
      },
    },
  },

  service: kube.Service('hello') + inNamespace {
    target_pod: $.deployment.spec.template,
  },
}
