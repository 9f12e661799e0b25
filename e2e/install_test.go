package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
)

// succeed runs a command that must exit 0, and returns its output.
func succeed(t *testing.T, name string, args ...string) string {
	t.Helper()
	r := run(t, name, args...)
	if r.code != 0 {
		t.Fatalf("%s: exit %d:\n%s", r.command, r.code, r.output)
	}
	return strings.TrimSpace(r.output)
}

func needRepository(t *testing.T) {
	t.Helper()
	if _, err := os.Stat("../.git"); err != nil {
		t.Skip("needs a clone of the repository")
	}
}

// cloneRepository holds what is committed, and nothing else of the checkout.
func cloneRepository(t *testing.T) string {
	t.Helper()
	needRepository(t)
	clone := t.TempDir()
	succeed(t, "git", "clone", "--quiet", "--depth=1", "file://"+succeed(t, "realpath", ".."), clone)
	return clone
}

func wantWorksAnywhere(t *testing.T, program, version string) {
	t.Helper()
	commit := succeed(t, "git", "rev-parse", "HEAD")[:12]
	elsewhere := []string{"-i", "-C", t.TempDir(), program}
	run(t, "env", append(elsewhere, "demo")...).want(0, "fw-25408", "SW2HW_EQ", "More hosts to try")
	for command, want := range map[string]string{
		"gpu-host":    "rail-down",
		"gpu-cluster": "The transceiver at gpu07 mlx5_2 port 1 sends too little light",
		"gpu-cluster fabric --plan cables.csv --routes": "254 of 256 cables as planned",
		"gpu-cluster path gpu01 gpu12":                  "leaf5 has no entry for gpu12 mlx5_4",
		"gpu-cluster explain slurm-4711.out":            "192.0.2.7 is gpu07 mlx5_2",
		"gpu-cluster fabric --format html":              "</html>",
	} {
		run(t, "env", slices.Concat(elsewhere, []string{"demo"}, strings.Fields(command))...).want(0, want)
	}
	run(t, "env", append(elsewhere, "--version")...).want(0, "ibdoctor version "+version, ", commit "+commit)
}

func TestGoInstall(t *testing.T) {
	t.Parallel()
	clone, bin := cloneRepository(t), t.TempDir()
	// auto is Go's default, which a machine's settings may have changed. With -trimpath, the packages' build has compiled most of it.
	succeed(t, "env", "-C", clone, "GOBIN="+bin, "go", "install", "-trimpath", "-buildvcs=auto", ".")
	wantWorksAnywhere(t, filepath.Join(bin, "ibdoctor"), "")
}

func TestModuleZip(t *testing.T) {
	clone := cloneRepository(t)
	release := module.Version{Path: succeed(t, "go", "list", "-m"), Version: "v1.0.0"}
	file, err := os.Create(filepath.Join(t.TempDir(), "module.zip"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := zip.CreateFromVCS(file, release, clone, "HEAD", ""); err != nil {
		t.Fatal(err)
	}
	unpacked := t.TempDir()
	if err := zip.Unzip(unpacked, release, file.Name()); err != nil {
		t.Fatal(err)
	}
	// A zip silently drops links and nested modules, which the build must not miss.
	succeed(t, "go", "list", "-C", unpacked, "-buildvcs=false", "-deps", ".")
}

func TestPackageVersionsSortInOrder(t *testing.T) {
	needRig(t, "vm") // for Debian's tools
	clone := cloneRepository(t)
	git := func(args ...string) {
		succeed(t, "git", append([]string{"-C", clone, "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgSign=false", "-c", "tag.gpgSign=false"}, args...)...)
	}
	git("checkout", "--quiet", "--orphan", "untagged")
	var versions []string
	for _, step := range [][]string{
		{"commit", "-m", "first"},
		{"tag", "v900.0.0-rc.1"},
		{"commit", "--allow-empty", "-m", "second"},
		{"tag", "v900.0.0"},
		{"commit", "--allow-empty", "-m", "third"},
		{"rm", "--quiet", "README.md"},
	} {
		git(step...)
		versions = append(versions, succeed(t, filepath.Join(clone, "scripts/package"), "--version"))
	}
	if !strings.HasPrefix(versions[0], "0.0.0+git") || versions[1] != "900.0.0~rc.1" || versions[3] != "900.0.0" {
		t.Errorf("got %q", versions)
	}
	for i := range versions[1:] {
		if out := succeed(t, "dpkg", "--compare-versions", versions[i], "lt", versions[i+1]); out != "" {
			t.Error(out)
		}
	}
}

func TestPackages(t *testing.T) {
	t.Parallel()
	needRig(t, "vm")
	needRepository(t)
	dist, fromDeb, fromTar := t.TempDir(), t.TempDir(), t.TempDir()
	succeed(t, "../scripts/package", "-o", dist, runtime.GOARCH)
	version := succeed(t, "../scripts/package", "--version")
	tarball, deb := "ibdoctor-"+version+"-linux-"+runtime.GOARCH+".tar.gz", "ibdoctor_"+version+"-1_"+runtime.GOARCH+".deb"
	run(t, "env", "-C", dist, "LC_ALL=C", "sha256sum", "--check", "SHA256SUMS").want(0, tarball+": OK", deb+": OK", ".rpm: OK")
	tarball, deb = filepath.Join(dist, tarball), filepath.Join(dist, deb)
	succeed(t, "dpkg", "--extract", deb, fromDeb)
	succeed(t, "tar", "-xf", tarball, "-C", fromTar, "--strip-components=1")

	for prefix, tree := range map[string]string{"/usr": fromDeb + "/usr", "/usr/local": fromTar} {
		wantWorksAnywhere(t, tree+"/bin/ibdoctor", version)
		wantFilesFor(t, prefix, tree)
	}
	t.Run("enables nothing", func(t *testing.T) {
		control := t.TempDir()
		succeed(t, "dpkg", "--control", deb, control)
		wantOnly(t, control, "conffiles", "control", "md5sums")
		wantOnly(t, fromDeb+"/etc", "ibdoctor")
		wantOnly(t, fromDeb+"/usr", "bin", "lib", "share")
		run(t, "grep", "^[^#]", fromDeb+"/etc/ibdoctor/ibdoctor.conf").want(1)
	})
	t.Run("diagnoses a guest", func(t *testing.T) {
		run(t, "../scripts/vm/ibvm", "--scenario", "ib-no-sm", "--add", fromDeb+"/usr/bin/ibdoctor", "--", "ibdoctor --json --deadline 60s").
			wantAlarms(2, "no-subnet-manager")
	})
}

// wantFilesFor checks a tree that is to be installed under prefix.
func wantFilesFor(t *testing.T, prefix, tree string) {
	t.Helper()
	wantOnly(t, tree+"/bin", "ibdoctor")
	wantOnly(t, tree+"/lib/systemd/system", "ibdoctor-fabric.service", "ibdoctor-fabric.timer", "ibdoctor.service", "ibdoctor.timer")
	succeed(t, "env", "-C", tree+"/share", "sh", "-c", `test -x ibdoctor/slurm/ibdoctor-healthcheck &&
		ls man/man1/ibdoctor.1.gz bash-completion/completions/ibdoctor zsh/*/_ibdoctor fish/*/ibdoctor.fish ibdoctor/nhc/ibdoctor.nhc`)
	for _, part := range []string{"README.md", "CHANGELOG.md", "LICENSE", "docs"} {
		succeed(t, "diff", "-r", "../"+part, tree+"/share/doc/ibdoctor/"+part)
	}
	named := strings.Fields(succeed(t, "grep", "-rhoE", `/usr[a-z/]*/bin/ibdoctor\b`, tree+"/lib", tree+"/share/ibdoctor"))
	if want := []string{prefix + "/bin/ibdoctor"}; !slices.Equal(slices.Compact(named), want) {
		t.Errorf("the files run %q, want %q", named, want)
	}
}

func wantOnly(t *testing.T, dir string, names ...string) {
	t.Helper()
	if got := strings.Fields(succeed(t, "ls", "-A", dir)); !slices.Equal(got, names) {
		t.Errorf("%s holds %q, want %q", dir, got, names)
	}
}
