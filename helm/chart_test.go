package helm

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/google/go-cmp/cmp"

	"github.com/sdgate/sdgate/internal/config"
)

const (
	external = "nats: {url: 'nats://nats:4222'}\n"
	split    = external + "roles: {split: true, pusher: {replicaCount: 4, resources: {limits: {memory: 5Gi}}}}\n"
)

func TestValuesDecideWhatIsInstalled(t *testing.T) {
	t.Parallel()
	const (
		always   = "ConfigMap/sdgate-config Service/sdgate Service/sdgate-admin Pod/sdgate-test "
		made     = "ConfigMap/sdgate-subscribers Secret/sdgate-secrets Secret/sdgate-admin "
		embedded = "Deployment/sdgate PersistentVolumeClaim/sdgate-data "
	)
	for name, c := range map[string]struct{ values, want string }{
		"defaults":      {"", made + embedded},
		"no volume":     {"persistence: {enabled: false}", made + "Deployment/sdgate"},
		"external NATS": {external, made + "Deployment/sdgate PodDisruptionBudget/sdgate"},
		"split": {split, made + `Deployment/sdgate-poller Deployment/sdgate-pusher Deployment/sdgate-server
			PodDisruptionBudget/sdgate-poller PodDisruptionBudget/sdgate-pusher PodDisruptionBudget/sdgate-server`},
		"existing objects": {
			"{subscribers: {existingConfigMap: a}, secrets: {existingSecret: b}, admin: {existingSecret: c}, persistence: {existingClaim: d}}",
			"Deployment/sdgate",
		},
		"options": {
			"{ingress: {enabled: true, hosts: [a.example]}, networkPolicy: {enabled: true}, serviceMonitor: {enabled: true}, prometheusRule: {enabled: true}}",
			made + embedded + "Ingress/sdgate NetworkPolicy/sdgate ServiceMonitor/sdgate PrometheusRule/sdgate",
		},
	} {
		t.Run(name, func(t *testing.T) {
			want := slices.Sorted(strings.FieldsSeq(always + c.want))
			if diff := cmp.Diff(want, slices.Sorted(maps.Keys(render(t, c.values)))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestValuesReachTheirFields(t *testing.T) {
	t.Parallel()
	const gateway = "Deployment/sdgate"
	type field struct{ object, path, want string }
	for values, fields := range map[string][]field{
		"": {
			{gateway, "spec.replicas", "1"},
			{gateway, "spec.strategy.type", "Recreate"},
			{gateway, pod + "automountServiceAccountToken", "false"},
			{gateway, pod + "enableServiceLinks", "false"},
			{gateway, container + "startupProbe.httpGet.path", "/healthz"},
			{gateway, container + "livenessProbe.httpGet.path", "/healthz"},
			{gateway, container + "readinessProbe.httpGet.path", "/readyz"},
			{gateway, container + "resources.requests.memory", "320Mi"},
			{"Service/sdgate", "spec.ports[0].name", "http"},
			{"Service/sdgate", "spec.ports[0].port", "8080"},
			{"Service/sdgate-admin", "spec.ports[0].port", "9090"},
			{"Service/sdgate-admin", "spec.publishNotReadyAddresses", "true"},
		},
		external: {
			{gateway, "spec.replicas", "2"},
			{gateway, "spec.strategy.rollingUpdate.maxUnavailable", "0"},
			{gateway, pod + "volumes[2].emptyDir.sizeLimit", "10Gi"},
		},
		split: {
			{"Deployment/sdgate-poller", "spec.replicas", "2"},
			{"Deployment/sdgate-poller", container + "resources.limits.memory", "2Gi"},
			{"Deployment/sdgate-pusher", "spec.replicas", "4"},
			{"Deployment/sdgate-pusher", container + "resources.limits.memory", "5Gi"},
		},
		"replicaCount: 0":                      {{gateway, "spec.replicas", "0"}},
		"image: {repository: r, tag: 1234567}": {{gateway, container + "image", "r:1234567"}},
		"{subscribers: {existingConfigMap: a}, secrets: {existingSecret: b}, persistence: {existingClaim: c}}": {
			{gateway, pod + "volumes[0].projected.sources[1].configMap.name", "a"},
			{gateway, pod + "volumes[1].secret.secretName", "b"},
			{gateway, pod + "volumes[2].persistentVolumeClaim.claimName", "c"},
		},
		`{extraVolumes: [{name: a}], extraVolumeMounts: [{name: a}], nodeSelector: {disk: b}, tolerations: [{key: c}],
		  podLabels: {team: d}, podAnnotations: {note: e}, imagePullSecrets: [{name: f}]}`: {
			{gateway, pod + "volumes[3].name", "a"},
			{gateway, container + "volumeMounts[3].name", "a"},
			{gateway, pod + "nodeSelector.disk", "b"},
			{gateway, pod + "tolerations[0].key", "c"},
			{gateway, "spec.template.metadata.labels.team", "d"},
			{gateway, "spec.template.metadata.annotations.note", "e"},
			{"Pod/sdgate-test", "spec.imagePullSecrets[0].name", "f"},
		},
	} {
		all := render(t, strings.ReplaceAll(values, "\t", " "))
		for _, f := range fields {
			if got := at[string](t, all[f.object], f.path); got != f.want {
				t.Errorf("with %q, %s has %s: %q, want %q", values, f.object, f.path, got, f.want)
			}
		}
	}
}

func TestMistakesAreRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		"replicaCount: 2":          "needs nats.url",
		"roles: {split: true}":     "needs nats.url",
		"ingress: {enabled: true}": "ingress.hosts",
		"replicas: 2":              "replicas",
		"config: {subscriber: {}}": "subscriber",
		"log: {level: loud}":       "level",
	} {
		if out, err := template(t, "sdgate", values); err == nil || !strings.Contains(out, want) {
			t.Errorf("%q gave %v and %.300q, want a refusal with %q", values, err, out, want)
		}
	}
}

func TestServicesSelectOnlyThePodsThatCanAnswer(t *testing.T) {
	t.Parallel()
	all := render(t, split)
	for service, want := range map[string]string{
		"Service/sdgate":       "Deployment/sdgate-server",
		"Service/sdgate-admin": "Deployment/sdgate-poller Deployment/sdgate-pusher Deployment/sdgate-server",
	} {
		var got []string
		for _, key := range slices.Sorted(maps.Keys(all)) {
			labels := at[map[string]string](t, all[key], "spec.template.metadata.labels")
			if strings.HasPrefix(key, "Pod/") {
				labels = at[map[string]string](t, all[key], "metadata.labels")
			}
			missing := at[map[string]string](t, all[service], "spec.selector")
			maps.DeleteFunc(missing, func(k, v string) bool { return labels[k] == v })
			if len(missing) == 0 {
				got = append(got, key)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s selects %s, want %s", service, got, want)
		}
	}
}

func TestTheChartSetsNothingThatAnOperatorEdits(t *testing.T) {
	t.Parallel()
	all := renderAs(t, "east", "config: {collections: {a: {receive: {anonymous: true}}}}")
	for _, key := range []string{"ConfigMap/east-sdgate-subscribers", "Secret/east-sdgate-secrets"} {
		if data := at[map[string]string](t, all[key], "data"); data != nil {
			t.Errorf("%s has data: %v", key, data)
		}
		if at[map[string]string](t, all[key], "metadata.annotations")["helm.sh/resource-policy"] != "keep" {
			t.Errorf("an uninstall would delete %s", key)
		}
	}
}

func TestALongReleaseNameGivesValidNames(t *testing.T) {
	t.Parallel()
	for key := range renderAs(t, strings.Repeat("a", 53), split) {
		if name, isService := strings.CutPrefix(key, "Service/"); isService && len(name) > 63 {
			t.Errorf("%s is too long", key)
		}
	}
}

func TestTheGatewayAcceptsItsEnvironment(t *testing.T) {
	t.Parallel()
	all := render(t, `
nats: {url: "nats://a,nats://b", replicas: 3, existingSecret: login}
roles: {split: true}
extraEnv: [{name: SDGATE_LOG_FORMAT, value: text}]`)
	variables := environment(t, all["Deployment/sdgate-pusher"])
	got, err := config.ParseEnv(variables)
	if err != nil {
		t.Fatal(err)
	}
	want := got
	want.Roles, want.LogFormat, want.AdminListen, want.AdminToken = []config.Role{config.Pusher}, "text", ":9090", "sdgate-admin/token"
	want.NATS.URL, want.NATS.Replicas, want.NATS.Password = "nats://a,nats://b", 3, "login/password"
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if slices.Contains(variables, "SDGATE_LOG_FORMAT=json") {
		t.Error("a variable that extraEnv replaces is set twice")
	}
}

func TestTheGatewayAcceptsItsConfiguration(t *testing.T) {
	t.Parallel()
	for values, subscribers := range map[string]int{
		"": 0,
		`config:
  collections: {things: {poll: {url: "http://a.example/feed"}}}
  subscribers: {search: {url: "http://b.example", collections: ["*"], batch: {bytes: 50000000}}}`: 1,
	} {
		file := filepath.Join(t.TempDir(), "config.yaml")
		text := at[map[string]string](t, render(t, values)["ConfigMap/sdgate-config"], "data")["config.yaml"]
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if cfg := config.NewLoader(config.Env{Config: file}).Load(); cfg.Err() != nil || len(cfg.Subscribers) != subscribers {
			t.Errorf("%q has %d subscribers and the mistakes %v", text, len(cfg.Subscribers), cfg.Err())
		}
	}
}

func TestThePrometheusRuleHasTheAlertsOfDeploy(t *testing.T) {
	t.Parallel()
	alerts, err := os.ReadFile("../deploy/alerts.yaml")
	if err != nil {
		t.Fatal(err)
	}
	want := at[[]yaml.MapSlice](t, object(alerts), "groups")
	got := at[[]yaml.MapSlice](t, render(t, "prometheusRule: {enabled: true}")["PrometheusRule/sdgate"], "spec.groups")
	if diff := cmp.Diff(want, got); diff != "" || len(want) == 0 {
		t.Errorf("copy deploy/alerts.yaml to helm/sdgate/files:\n%s", diff)
	}
}
