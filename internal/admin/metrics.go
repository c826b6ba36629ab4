package admin

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/sdgate/sdgate/internal/gateway"
	"github.com/sdgate/sdgate/pusher"
	"github.com/sdgate/sdgate/state"
)

// scrapeTimeout is how long a scrape waits for NATS to count a backlog, before it makes
// do with the last known one.
const scrapeTimeout = time.Second

// metricsHandler reports only the work of this replica, so that sums over replicas are right.
func metricsHandler(g *gateway.Gateway, version string) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), statusCollector{g, version})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

type statusCollector struct {
	gateway *gateway.Gateway
	version string
}

// Describe announces nothing, since the metrics depend on what runs here at the moment.
func (statusCollector) Describe(chan<- *prometheus.Desc) {}

func (c statusCollector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	s := c.gateway.LocalStatus(ctx)

	series{out, prometheus.Labels{"version": c.version}}.flag("build_info", "Always 1, with the version as a label.", true)
	m := series{out: out}
	m.flag("ready", "Whether this replica has started and can reach NATS.", s.Error == "")
	m.gauge("config_errors", "Problems in the configuration as it was last read.", float64(len(s.Config.Errors)))
	m.timestamp("config_last_load", "When the configuration was last read.", s.Config.Loaded)
	if s.Disk.Size > 0 {
		m.gauge("disk_size_bytes", "The size of the disk that SDGATE_DATA_DIR is on.", float64(s.Disk.Size))
		m.gauge("disk_free_bytes", "What may yet be written to it.", float64(s.Disk.Free))
	}
	for _, collection := range s.Collections {
		series{out, prometheus.Labels{"collection": collection.Name}}.collection(collection)
	}
	for _, d := range s.Deliveries {
		series{out, prometheus.Labels{"collection": d.Collection, "subscriber": d.Subscriber}}.delivery(d, s.Time)
	}
}

// series writes metrics that share their labels.
type series struct {
	out    chan<- prometheus.Metric
	labels prometheus.Labels
}

func (m series) collection(c gateway.CollectionStatus) {
	running := c.Replica != "" || c.Pushes != nil && c.Pushes.Servers > 0
	m.flag("collection_running", "Whether this replica polls or receives the collection.", running)
	if !running {
		return
	}
	m.flag("collection_healthy", "Whether the collection comes in without failure.", c.Healthy)
	m.flag("collection_incomplete", "Whether the status warns that the collection may lack changes.", c.Warning != "")
	m.timestamp("collection_last_damage", "When the log last recorded that it had lost something.", c.Log.Damaged)
	m.gauge("collection_resources", "Resources in the log that are not deleted.", float64(c.Resources))
	m.counter("collection_changes", "Changes appended to the log.", c.Logged)
	if last := c.LastResync; last != nil {
		m.timestamp("collection_last_comparison", "When a snapshot or an export was last compared with the log.", last.Finished)
		m.flag("collection_stopped", "Whether that comparison waits for an operator to confirm it.", last.Stopped != "")
		m.gauge("collection_left_out_resources", "Resources or rows that it could not read.", float64(last.LeftOut))
	}
	if p := c.Pushes; p != nil {
		m.counter("receive_accepted_pushes", "Pushes that were stored.", p.Accepted)
		m.counter("receive_refused_pushes", "Pushes that were refused.", p.Refused)
		return
	}
	m.timestamp("poll_last_success", "When the source was last polled without failure.", c.LastPoll)
	m.gauge("poll_waiting_resources", "Resources that are yet to be fetched.", float64(c.Waiting))
	m.gauge("poll_failing_resources", "Resources whose fragment cannot be had.", float64(c.FailingCount))
	m.counter("poll_unidentified_entries", "Feed entries skipped for having no identity.", c.Unidentified)
	m.flag("poll_snapshot_loading", "Whether a snapshot is being loaded.", c.Snapshot.Phase != "")
}

func (m series) delivery(d gateway.DeliveryStatus, now time.Time) {
	m.flag("delivery_running", "Whether this replica delivers the collection to the subscriber.", d.Replica != "")
	if d.Replica == "" {
		return
	}
	var age time.Duration
	if !d.Oldest.IsZero() {
		age = max(now.Sub(d.Oldest), 0)
	}
	m.flag("delivery_healthy", "Whether the last attempt succeeded and nothing is parked or suspected.", d.Healthy)
	m.flag("delivery_paused", "Whether delivery is paused, or waits for the first load or for the edit of a view.", d.State == pusher.Paused || d.State == pusher.Waiting)
	m.gauge("delivery_backlog_changes", "Changes not yet delivered, beside the parked ones.", float64(d.Backlog))
	m.gauge("delivery_backlog_age_seconds", "Age of the oldest undelivered change.", age.Seconds())
	m.gauge("delivery_parked_resources", "Resources that the subscriber rejects.", float64(d.ParkedCount))
	m.timestamp("delivery_last_success", "When the subscriber last accepted a request.", d.LastSuccess)
	m.counter("delivery_changes", "Changes that the subscriber accepted.", d.Delivered)
	m.counter("delivery_requests", "Requests to the subscriber.", d.Requests)
	m.counter("delivery_failed_requests", "Requests that the subscriber did not accept.", d.Failures)
	v := cmp.Or(d.Verification, &state.Verification{})
	m.timestamp("verify_last", "When the subscriber's copy was last compared with the log.", v.Finished)
	m.gauge("verify_result", "What came of that: 0 for equal, 1 for not equal, 2 for cannot tell, and -1 if there was none.", float64(v.Verdict.ExitCode()))
	m.gauge("verify_wrong_resources", "Resources that it found missing, different or extra.", float64(v.Missing+v.Different+v.Extra))
}

func (m series) write(name, help string, kind prometheus.ValueType, value float64) {
	m.out <- prometheus.MustNewConstMetric(prometheus.NewDesc("sdgate_"+name, help, nil, m.labels), kind, value)
}

func (m series) counter(name, help string, n int) {
	m.write(name+"_total", help, prometheus.CounterValue, float64(n))
}

func (m series) gauge(name, help string, value float64) {
	m.write(name, help, prometheus.GaugeValue, value)
}

func (m series) flag(name, help string, set bool) {
	value := 0.0
	if set {
		value = 1
	}
	m.gauge(name, help, value)
}

// timestamp writes 0 for never.
func (m series) timestamp(name, help string, t time.Time) {
	m.gauge(name+"_timestamp_seconds", help, float64(max(t.UnixMilli(), 0))/1000)
}
