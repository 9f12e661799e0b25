package gather

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/layers"
)

// Where a copy of a host may keep what is not in /sys. The first that exists is used.
var (
	savedLogs       = []string{"dmesg", "sos_commands/kernel/dmesg", "var/log/dmesg"}
	savedHostNames  = []string{"proc/sys/kernel/hostname", "sos_commands/host/hostname", "etc/hostname"}
	savedUptimes    = []string{"proc/uptime"}
	savedRoutes     = []string{"proc/net/route"}
	savedMachineIDs = []string{"etc/machine-id"}
	savedBootIDs    = []string{"proc/sys/kernel/random/boot_id"}

	// SavedFiles lists them all.
	SavedFiles = slices.Concat(savedLogs, savedHostNames, savedUptimes, savedRoutes, savedMachineIDs, savedBootIDs,
		[]string{nvidiaVersion, nvidiaOptions, kernelRelease, host.NCCLFile[1:]})
)

func (g *gatherer) system(ctx context.Context) {
	all, err := g.sys.Modules()
	modules := slices.DeleteFunc(slices.Clone(all), func(name string) bool {
		return !strings.HasPrefix(name, "ib_") && !strings.HasPrefix(name, "mlx") && name != "hfi1"
	})
	part := host.Facts{
		Modules:       listing(g.Live, modules, err),
		PossibleCPUs:  g.sys.PossibleCPUs(),
		Verbs:         g.seen.Verbs,
		DevicesShared: g.sys.DevicesShared(),
	}
	part.Identity = host.Identity{
		Host:        g.firstWord(savedHostNames),
		MachineID:   digest(g.firstWord(savedMachineIDs)),
		ProductUUID: digest(g.sys.ProductUUID().Or("")),
		BootID:      g.firstWord(savedBootIDs),
	}
	if iommus, err := g.sys.IOMMUs(); err == nil && (g.Live || len(iommus) > 0) { // a copy may have left them out
		part.IOMMU = fact.Known(len(iommus) > 0)
	}
	if g.Live {
		var limit unix.Rlimit
		err := unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit)
		part.Time, part.Uptime, part.MemoryLock = fact.Known(time.Now()), fact.From(uptime()), fact.From(limit.Cur, err)
		part.Root = g.mayLockMemory()
	} else {
		part.Name = part.Identity.Host
		if up, err := time.ParseDuration(g.firstWord(savedUptimes) + "s"); err == nil {
			part.Uptime = fact.Known(up)
		}
	}
	part.Container = g.inContainer()
	if g.Wants.Network {
		part.Variables = g.variables()
	}
	if g.Wants.Network && part.Container && mayOpenAny(part.Verbs.Or(nil)) { // the directories are large
		part.Libraries = g.libraries()
	}
	g.emit(part)
	g.emit(host.Facts{DefaultRoutes: g.defaultRoutes()})
	if g.Wants.Machine {
		machine, err := g.sys.Machine()
		g.emit(host.Facts{Machine: listing(g.Live, machine, err)})
	}
	if g.Wants.PCIe {
		g.gpuDriver(ctx, all)
	}
}

func digest(id string) string {
	if id == "" {
		return ""
	}
	sum := sha256.Sum256([]byte("ibdoctor " + id))
	return hex.EncodeToString(sum[:8])
}

// uptime avoids /proc/stat, which sums every interrupt of every CPU.
func uptime() (time.Duration, error) {
	var sinceBoot unix.Timespec
	err := unix.ClockGettime(unix.CLOCK_BOOTTIME, &sinceBoot)
	return time.Duration(sinceBoot.Nano()).Truncate(time.Second), err
}

// defaultRoutes names the interfaces that carry an IPv4 default route. The
// kernel lists those first, so the head of a router's long table is enough.
func (g *gatherer) defaultRoutes() []string {
	_, file := g.openFirst(savedRoutes)
	if file == nil {
		return nil
	}
	defer file.Close()
	const interfaceColumn, maskColumn = 0, 7
	var names []string
	for lines := bufio.NewScanner(io.LimitReader(file, 16<<10)); lines.Scan(); {
		if columns := strings.Fields(lines.Text()); len(columns) > maskColumn && columns[maskColumn] == "00000000" {
			names = append(names, columns[interfaceColumn])
		}
	}
	return names
}

func (g *gatherer) verbs() fact.Of[map[string]fact.Of[bool]] {
	nodes, err := g.sys.VerbsNodes()
	inDev := map[string]fact.Of[bool]{}
	for _, node := range nodes {
		inDev[node.Device] = g.verbsNode(node.Path)
	}
	return listing(g.Live, inDev, err)
}

func (g *gatherer) savedLog() {
	g.emit(host.Facts{Log: timedOut[logs.Log]()})
	log := fact.Missing[logs.Log](fact.Gap{Reason: fact.NotCaptured})
	if name, file := g.openFirst(savedLogs); file != nil {
		defer file.Close()
		log = fact.From(layers.Filter().ReadSaved(name, file))
	}
	g.emit(host.Facts{Log: log})
}

func (g *gatherer) exists(name string) bool { return g.sys.Root().At(name).Exists() }

func (g *gatherer) openFirst(names []string) (string, *os.File) {
	for _, name := range names {
		if file, err := g.sys.Root().At(name).Open(); err == nil {
			return name, file
		}
	}
	return "", nil
}

func (g *gatherer) firstWord(names []string) string {
	for _, name := range names {
		if text, err := g.sys.Root().At(name).Raw(); err == nil {
			return append(strings.Fields(text), "")[0]
		}
	}
	return ""
}
