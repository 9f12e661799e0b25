// Package gather reads the facts of a host from its /sys, or from a copy, in a child process.
package gather

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"net/netip"
	"os"
	"sync"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/discover"
	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"
	"github.com/ibdoctor/ibdoctor/internal/sys/child"
	"github.com/ibdoctor/ibdoctor/internal/sys/spawn"
	"github.com/ibdoctor/ibdoctor/sysfs"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// Wants says which of the expensive facts a command needs.
type Wants struct {
	Log     bool // the kernel log that a copy has saved; package kmsg reads that of a live host
	Machine bool
	PCIe    bool // links, errors and sensors, along each adapter's path
	VPD     bool // slow, and only root may read them

	Network bool // each port's interfaces, the start of its GID table, and what programs here are told to use
	QoS     bool // and each RoCE port's PFC and ECN, which take many firmware commands

	Errors   bool      // the counters of errors, lost packets and timeouts
	Traffic  bool      // every counter of every port
	PKeys    []ib.PKey // the table of each active port, until these P_Keys are found
	Tables   bool      // all of that table, and of the GID table
	TablesOf string    // if not empty, the DEVICE[:PORT] to which that applies
	VFs      bool      // the counters of VFs too
	Only     []string  // if not empty, the devices whose ports are wanted

	// These query the driver, so they apply only to a live host.
	Firmware bool // the version on each card's flash
	Physical bool // the BER and FEC of each RoCE port, or why it is down

	// These send MADs, so they apply only to a live host.
	SM             bool // one for each active port
	SMDescription  bool // one more, for the SM's node description
	Neighbours     bool // four for each port with a link
	Registers      bool // five for each Active port that has FEC, and more if its link has a symptom
	Modules        bool // and then those too
	AllSMs         bool // a few for each SM of each subnet, or thousands in a search
	ExtendedErrors bool // two for each port with a saturated counter
	Access         bool // none, but it finds the umad device for a sweep
	Search         discover.SearchPolicy
	MKey           mad.MKey
	SAOnly         bool              // send no SMP from any port
	MKeyPorts      []subnet.PortID   // nor from these, whose SMPs an M_Key has dropped before
	IgnoringEnds   []host.CableEndID // send no vendor MAD to these
	NoMADs         bool
	Through        string // if not empty, the DEVICE[:PORT] that alone sends them
}

// A job is what the child process is told to do.
type job struct {
	Root     []byte // a path need not be UTF-8
	Live     bool
	Wants    Wants
	Deadline time.Duration
}

// exitUnknown is the exit code of a child that gives no facts.
const exitUnknown = 3

var worker = child.Worker[job, host.Facts]{Kind: spawn.Gather, FailureCode: exitUnknown, Work: run}

// ServeIfChild gathers the facts and exits, if this process was started for that.
// A program that calls [Read] must call it before anything else.
func ServeIfChild() { worker.ServeIfChild() }

// Read gathers the facts of this machine or, if root is not empty, of the copy under that absolute path.
// What has not been read by the deadline is marked as timed out. [child.Worker.Run] describes held.
func Read(ctx context.Context, root string, wants Wants, deadline time.Duration, held ...*os.File) (*host.Facts, error) {
	j := job{Root: []byte(cmp.Or(root, "/")), Live: root == "", Wants: wants, Deadline: deadline}
	facts := host.NewFacts()
	facts.Live, facts.FunctionCount, facts.DeviceCount = j.Live, timedOut[int](), timedOut[int]()
	if j.Live {
		facts.Name, _ = os.Hostname() // a report is useful without a name
	}
	err := worker.Run(ctx, j, facts, deadline, held...)
	facts.TimedOut = errors.Is(err, bounded.ErrTimeout)
	if err != nil && !facts.TimedOut {
		return nil, err
	}
	return facts, nil
}

// A gatherer reads a host and writes what it learns as a stream of partial
// Facts. Before a read that may block, it writes that the read timed out; the
// result replaces that. So the facts are correct wherever the stream is cut off.
type gatherer struct {
	job
	sys   sysfs.FS
	tasks sync.WaitGroup
	done  sync.Map // of a task's name to its sync.Once

	started   time.Time
	umadNodes func() ([]sysfs.DeviceNode, error)
	smFinder  discover.SMFinder

	// Several tasks need these, and each is read once.
	busOnce     func()
	inContainer func() bool
	variables   func() []host.Variable
	ipoibLinks  func() []sysfs.IPoIBLink
	addresses   func() (map[int][]netip.Prefix, error)

	mu       sync.Mutex
	out      func(host.Facts)
	seen     host.Facts                // as much as the adapters' roles depend on
	adapters []host.Adapter            // seen.Adapters(), or nil if seen has changed since
	chosen   map[string][]host.Adapter // likewise, the results of seen.Select
}

func timedOut[T any]() fact.Of[T] { return fact.Missing[T](fact.Gap{Reason: fact.TimedOut}) }

func run(ctx context.Context, j job, out func(host.Facts)) {
	g := &gatherer{job: j, sys: sysfs.New(string(j.Root)), out: out, seen: *host.NewFacts(), chosen: map[string][]host.Adapter{}}
	g.started, g.smFinder.Policy = time.Now(), j.Wants.Search
	g.umadNodes = sync.OnceValues(g.sys.UmadNodes)
	g.inContainer, g.variables = sync.OnceValue(g.readInContainer), sync.OnceValue(g.readVariables)
	g.ipoibLinks, g.addresses = sync.OnceValue(g.sys.IPoIBLinks), sync.OnceValues(queryAddresses)
	g.busOnce = sync.OnceFunc(g.bus)
	g.seen.Container, g.seen.Verbs = g.inContainer(), g.verbs()
	g.tasks.Go(func() { g.system(ctx) })
	g.tasks.Go(g.busOnce)
	g.tasks.Go(func() { g.devices(ctx) })
	if g.Wants.Log && !g.Live {
		g.tasks.Go(g.savedLog)
	}
	g.tasks.Wait()
}

func (g *gatherer) emit(part host.Facts) {
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.Copy(g.seen.Functions, part.Functions)
	maps.Copy(g.seen.Devices, part.Devices)
	maps.Copy(g.seen.VPDs, part.VPDs)
	if len(part.Functions)+len(part.Devices)+len(part.VPDs) > 0 {
		g.adapters = nil
		clear(g.chosen)
	}
	g.out(part)
}

// once runs a task that several callers need. All of them wait for it.
func (g *gatherer) once(kind string, address hw.PCIAddress, task func()) {
	once, _ := g.done.LoadOrStore(kind+string(address), new(sync.Once))
	once.(*sync.Once).Do(task)
}

// listing turns the outcome of reading a directory into a fact.
func listing[T any](live bool, value T, err error) fact.Of[T] {
	if !live && errors.Is(err, fs.ErrNotExist) {
		return fact.Missing[T](fact.Gap{Reason: fact.NotCaptured})
	}
	return fact.From(value, err)
}
