package e2e

import (
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ibdoctor/ibdoctor/fixtures"
)

// copyOf writes an embedded host, changed by further lines.
func copyOf(t *testing.T, name string, changes ...string) string {
	t.Helper()
	dir := t.TempDir()
	if err := fixtures.Write(dir, "include "+name+"\n"+strings.Join(changes, "\n")); err != nil {
		t.Fatal(err)
	}
	return dir
}

// hostileHost has a device whose name holds what ends a label, a quotation or a line.
func hostileHost(t *testing.T) string {
	t.Helper()
	dir := copyOf(t, "link-down")
	device := filepath.Join(dir, "sys/class/infiniband/mlx5_0")
	if err := os.Rename(device, device+"\"'\\|\n\xff"); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestPromtoolAcceptsTheMetrics(t *testing.T) {
	t.Parallel()
	needRig(t, "prometheus")
	hosts := []string{hostileHost(t), "nowhere"}
	for _, h := range fixtures.Hosts() {
		hosts = append(hosts, copyOf(t, h.Name))
	}
	var all strings.Builder
	for _, from := range hosts {
		const script = `"$0" check --format prometheus --from "$1" -o "$2"; promtool check metrics <"$2" && cat "$2"`
		all.WriteString(run(t, "sh", "-c", script, binary, from, filepath.Join(t.TempDir(), "ib.prom")).want(0, "ibdoctor_status{").output)
	}
	for _, from := range []string{filepath.Join(copyOf(t, "bad-cable"), "fabric.json"), everyKind, "nowhere"} {
		const script = `"$0" check --fabric --format prometheus --from "$1" -o "$2"; promtool check metrics <"$2" && cat "$2"`
		all.WriteString(run(t, "sh", "-c", script, binary, from, filepath.Join(t.TempDir(), "ib.prom")).want(0, "ibdoctor_fabric_status{").output)
	}

	// The rules' own test makes its series up, so it cannot see a name that has drifted.
	for _, name := range regexp.MustCompile(`[ (]ibdoctor_\w+`).FindAllString(packaged(t, "prometheus/alerts.yml"), -1) {
		if !strings.Contains(all.String(), "# TYPE "+name[1:]+" ") {
			t.Errorf("the alerts use %s, which check does not write", name)
		}
	}
}

func TestPromtoolAcceptsTheAlerts(t *testing.T) {
	t.Parallel()
	needRig(t, "prometheus")
	run(t, "promtool", "check", "rules", "--lint-fatal", "../packaging/prometheus/alerts.yml").want(0, "SUCCESS")
	run(t, "promtool", "test", "rules", "../packaging/prometheus/alerts_test.yml").want(0, "SUCCESS")
}

func TestNodeExporterServesTheMetrics(t *testing.T) {
	needRig(t, "prometheus")
	dir := t.TempDir()
	url := startNodeExporter(t, dir)
	// A management node has both files, and the collector refuses a series that is in two.
	sweep := filepath.Join(copyOf(t, "bad-cable"), "fabric.json")
	run(t, binary, "check", "--fabric", "--format", "prometheus", "--from", sweep, "-o", filepath.Join(dir, "fabric.prom")).want(1)
	for _, step := range []struct {
		from   string
		code   int
		series string
	}{
		{copyOf(t, "healthy"), 0, `ibdoctor_status{status="ok"} 1`},
		{"nowhere", 3, `ibdoctor_status{status="ok"} 0`},
		{copyOf(t, "no-sm"), 2, `ibdoctor_findings{affects="host",id="no-subnet-manager",severity="critical",subject="mlx5_0:1"} 1`},
		{hostileHost(t), 2, `subject="mlx5_0\"'\\|\\x0a` + "\ufffd" + `:1"} 1`},
	} {
		run(t, binary, "check", "--format", "prometheus", "--from", step.from, "-o", filepath.Join(dir, "ibdoctor.prom")).want(step.code)
		page, err := scrape(url)
		if err != nil || !strings.Contains(page, step.series+"\n") || !strings.Contains(page, "node_textfile_scrape_error 0\n") ||
			!strings.Contains(page, `ibdoctor_fabric_status{status="warning"} 1`) {
			t.Errorf("want %s; got %v in:\n%s", step.series, err, page)
		}
	}
}

func startNodeExporter(t *testing.T, textfiles string) (url string) {
	t.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := free.Addr().String()
	free.Close()
	exporter := exec.CommandContext(t.Context(), "prometheus-node-exporter", "--web.listen-address", address, "--web.disable-exporter-metrics",
		"--collector.disable-defaults", "--collector.textfile", "--collector.textfile.directory", textfiles)
	exporter.Stderr = t.Output()
	if err := exporter.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = exporter.Wait() // it is killed when the test ends
	}()
	t.Cleanup(func() { <-ended })

	url = "http://" + address + "/metrics"
	for _, err := scrape(url); err != nil; _, err = scrape(url) {
		select {
		case <-ended:
			t.Fatal("node_exporter ended before it served anything")
		case <-time.After(10 * time.Millisecond):
		}
	}
	return url
}

func scrape(url string) (string, error) {
	response, err := http.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	return string(page), err
}
