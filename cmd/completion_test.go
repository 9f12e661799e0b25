package cmd

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/ibdoctor/ibdoctor/fixtures"
)

// besideAHost changes to a directory that holds the copy of a host, node7, and a file.
func besideAHost(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	err := errors.Join(
		os.MkdirAll("node7/sys/class/infiniband/needs quoting", 0o755), fixtures.Write("node7", "include healthy"),
		os.Mkdir("new firmware", 0o755), os.WriteFile("new firmware/fw.bin", nil, 0o644))
	if err != nil {
		t.Fatal(err)
	}
}

func TestCandidates(t *testing.T) {
	besideAHost(t)
	for line, want := range map[string]string{
		"fw":                                 "words fw-check fw-info",
		"--json help s":                      "words status sm snapshot selftest sminfo",
		"--v":                                "words --version",
		"check --expect-p":                   "words --expect-ports --expect-psid --expect-pkey",
		"fleet --":                           "words --hosts --via --command --image --inventory --all --config --deadline --format --json --ignore --require --help",
		"--format b":                         "words brief",
		"check --format=n":                   "words --format=nagios --format=npd",
		"check --history ":                   "words off",
		"check --require sub":                "words subnet-manager",
		"check --ignore link-do":             "words link-down",
		"check --deadline ":                  "words",
		"fabric --plan ":                     "files",
		"check -o ":                          "files",
		"check ":                             "words",
		"snapshot ":                          "words",
		"sminfo ":                            "words",
		"nonsense ":                          "words",
		"completion ":                        "words bash zsh fish",
		"demo no-":                           "words no-driver no-sm",
		"demo no-sm che":                     "words check",
		"demo no-sm check --format l":        "words line",
		"explain link-do":                    "files link-down",
		"fw-check a.bin ":                    "files",
		"fw-check --from node7 -d ":          "words mlx5_0 mlx5_1",
		"--from=node7 status ":               "words mlx5_0 mlx5_1 mlx5_0:1 mlx5_1:1",
		"--from node7 status mlx5_0 --json ": "words",
	} {
		var got []string
		for answer := range strings.Lines(printed(t, slices.Concat([]string{"completion", "--candidates", "--"}, strings.Split(line, " "))...)) {
			got = append(got, strings.Fields(answer)[0])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func TestTabInBash(t *testing.T) {
	besideAHost(t)
	for typed, want := range map[string]string{
		"snap":                        "snapshot",
		"check --spl":                 "check --splay",
		"check --format na":           "check --format nagios",
		"check --format=pr":           "check --format=prometheus",
		"demo slow":                   "demo slow-pcie",
		"explain driver-pro":          "explain driver-probe-failed",
		"sm --from node7 mlx5_1:":     "sm --from node7 mlx5_1:1",
		"pci --from node7 ":           "pci --from node7 mlx5_",
		"--from=no":                   "--from=node7/",
		`fw-info new\ firmware/f`:     "fw-info new firmware/fw.bin",
		"check --deadline no":         "check --deadline no",
		"fw-check --psid MT_1 ne\tfw": "fw-check --psid MT_1 new firmware/fw.bin",
	} {
		const startOfLine = "\x01"
		bash := exec.Command("bash", "--norc", "-i")
		bash.Env = append(os.Environ(), "INPUTRC="+os.DevNull, "HISTFILE=")
		bash.Stdin = strings.NewReader("source <(ibdoctor completion bash)\nibdoctor " + typed + "\t" + startOfLine + "echo \n")
		bash.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // or it would take over the terminal
		if got, err := bash.Output(); err != nil || string(got) != "ibdoctor "+want+"\n" {
			t.Errorf("%q: got %q, %v; want %q", typed, got, err, want)
		}
	}
}
