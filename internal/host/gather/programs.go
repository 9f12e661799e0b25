package gather

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// This file reads what an RDMA program would find here: its container, its limits, its libraries and its settings.

func (g *gatherer) readInContainer() bool {
	marked := g.Live && cmp.Or(os.Getenv("container"), os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("APPTAINER_CONTAINER")) != ""
	return marked || g.exists("/.dockerenv") || g.exists("/run/.containerenv")
}

// mayLockMemory reports whether this process is exempt from the limit on locked memory. Root in a user namespace is not.
func (g *gatherer) mayLockMemory() bool {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if unix.Capget(&header, &sets[0]) != nil || sets[0].Effective&(1<<unix.CAP_IPC_LOCK) == 0 {
		return false
	}
	users, err := g.sys.Root().At("proc/self/uid_map").Raw()
	return err != nil || strings.Contains(users, "4294967295")
}

// verbsNode says whether a node is in /dev. A container's runtime may show a node and still forbid it.
func (g *gatherer) verbsNode(name string) fact.Of[bool] {
	if !g.Live && !g.exists("/dev") {
		return fact.Of[bool]{}
	}
	if g.Live && g.inContainer() {
		if err := unix.Access(name, unix.R_OK|unix.W_OK); os.IsPermission(err) {
			return fact.From(true, err)
		}
	}
	return fact.Known(g.exists(name))
}

func mayOpenAny(inDev map[string]fact.Of[bool]) bool {
	for _, node := range inDev {
		if fact.Is(node, true) {
			return true
		}
	}
	return false
}

// libraries lists libibverbs, as "ibverbs", and its providers.
func (g *gatherer) libraries() fact.Of[[]string] {
	if !g.Live && !g.exists("/usr/lib") {
		return fact.Of[[]string]{}
	}
	dirs := []string{
		"/usr/lib64", "/usr/lib", "/usr/local/lib", "/usr/local/lib64", "/.singularity.d/libs",
		"/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib/powerpc64le-linux-gnu",
	}
	if g.Live {
		dirs = append(append(dirs, filepath.SplitList(os.Getenv("LD_LIBRARY_PATH"))...), os.Getenv("CONDA_PREFIX")+"/lib")
	}
	found := []string{}
	for _, dir := range dirs {
		own, _ := g.sys.Root().At(dir).Entries() // most of them do not exist
		plugins, _ := g.sys.Root().At(dir, "libibverbs").Entries()
		for _, file := range slices.Concat(own, plugins) {
			if provider, _, isProvider := strings.Cut(file, "-rdmav"); isProvider {
				found = append(found, strings.TrimPrefix(provider, "lib"))
			} else if strings.HasPrefix(file, "libibverbs.so") {
				found = append(found, host.VerbsLibrary)
			}
		}
	}
	slices.Sort(found)
	return fact.Known(slices.Compact(found))
}

// readVariables takes the environment only on a live host, since a copy is of another machine.
func (g *gatherer) readVariables() (variables []host.Variable) {
	const maxBytes = 1024
	file, _ := g.sys.Root().At(host.NCCLFile).Raw() // most hosts have none
	for _, name := range host.VariableNames() {
		v := host.Variable{Name: name}
		if g.Live {
			v.Value = os.Getenv(string(name))
		}
		for line := range strings.Lines(file) {
			value, isSet := strings.CutPrefix(strings.TrimRight(line, "\r\n"), string(name)+"=")
			if isSet && v.Value == "" && strings.HasPrefix(line, "NCCL_") {
				v.Value, v.InFile = value, true
			}
		}
		if v.Value = words.Clip(v.Value, maxBytes); v.Value != "" {
			variables = append(variables, v)
		}
	}
	return variables
}
