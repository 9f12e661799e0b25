package e2e

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/samples"
	"github.com/ibdoctor/ibdoctor/internal/topology"
)

func TestPageKeepsMarkupAsText(t *testing.T) {
	const markup = `</script></pre><img src=x onerror="ran=1"><script>ran=1</script><!--'&amp;`
	const asText = markup + `\u202e\x1b`
	m := newTree(2, 2, 2)
	m.named("host1").Description = markup + "\u202e\x1b"
	m.cableBelow(m.named("leaf1"), 1).Width = 1
	address := pageOf(t, m.saved(t))

	b := newBrowser(t)
	b.open(address)
	b.click(".finding summary")
	b.wantText("#findings", "leaf1 port 1 - "+asText)
	b.search("onerror")
	b.wantText("#results", "1 node", asText)
	b.click("#results button")
	b.wantText("#details", asText)
	b.want(`[typeof ran, document.images.length, document.scripts.length]`, `["undefined",0,2]`)

	b.call("Emulation.setScriptExecutionDisabled", fields{"value": true})
	b.load(address)
	b.wantText("#plain", asText, "the link is slower than both its ends can go", "Reseat both ends")
	b.want(`[document.images.length, document.scripts.length]`, `[0,2]`)
}

func TestPageMarksOnlyTheBadCable(t *testing.T) {
	m := newTree(2, 2, 2)
	b := newBrowser(t)
	b.open(pageOf(t, m.saved(t)))
	b.wantText("#verdict", "ok: no fault")
	b.wantPins()
	b.want(warningColumns+`.length`, `0`)

	m.cableBelow(m.named("spine1"), 1).Width = 1 // straight down, on the left
	b.open(pageOf(t, m.saved(t)))
	b.wantPins("spine1 port 1 - leaf1 port 3")
	b.want(`(xs => xs.length > 0 && Math.max(...xs) - Math.min(...xs) < 5)(`+warningColumns+`)`, `true`)

	pin := b.centreOf(".pin")
	b.clickAt(pin.X, pin.Y+40)
	b.wantText("#details", "spine1 port 1 - leaf1 port 3", "1X HDR", "Reseat both ends")
	b.clickAt(pin.X, pin.Y+150) // the leaf, at the cable's end
	b.wantText("#details", "switch, tier 1", m.named("leaf1").GUID.String(), "host2 port 1", "4X HDR · Active · no errors")
	b.click("#details .port .link")
	b.wantText("#details", "adapter", m.named("host1").GUID.String())
	b.press("Escape")
	b.wantText("#findings", "the link is slower")
}

func TestPageShowsWhatIsAbsent(t *testing.T) {
	m := newTree(3, 3, 2)
	baseline := m.saved(t)
	m.cableBelow(m.named("leaf1"), 1).B.Errors = nil
	lost, silent, missing := *m.cableBelow(m.named("spine2"), 2), m.named("leaf3").GUID, m.named("host2").GUID
	m.Links = slices.DeleteFunc(m.Links, func(l topology.Link) bool {
		if l.B.GUID == silent {
			m.Silent = append(m.Silent, l.A)
		}
		return l.A.Socket == lost.A.Socket || l.A.GUID == silent || l.B.GUID == silent || l.B.GUID == missing
	})
	m.Nodes = slices.DeleteFunc(m.Nodes, func(n topology.Node) bool {
		return slices.Contains([]string{"leaf3", "host2", "host5", "host6"}, n.Description)
	})

	b := newBrowser(t)
	b.open(pageOf(t, m.saved(t), "--baseline", baseline))
	b.wantPins("host2", "leaf3", "spine2 port 2 - leaf2 port 4")
	b.wantText("#verdict", "not checked: counters")
	b.click(`.pin[title*="leaf3"]`)
	b.wantText("#details", "no answer", "spine3 port 3")
	b.search("host1")
	b.press("Enter")
	b.wantText("#details", "Active · errors not read")
}

func TestPageOfFiveThousandNodes(t *testing.T) {
	m := newTree(30, 200, 24)
	for i := range m.Links {
		m.Links[i].A.Errors = topology.Errors{"symbol_error": 7}
	}
	m.cableBelow(m.named("leaf150"), 3).Width = 1
	bad := m.named("host3579")

	b := newBrowser(t)
	b.open(pageOf(t, m.saved(t)))
	b.wantPins("leaf150 port 3 - host3579 port 1")
	b.wantText("#findings", "which may be old 10,799")
	b.want(`document.querySelectorAll('*').length < 300`, `true`)

	b.click("#zoom-in")
	b.click("#zoom-in")
	b.wantPins() // it is beyond the right edge
	b.evaluate(`document.querySelector('canvas').focus()`)
	b.press("ArrowRight")
	b.press("ArrowRight")
	b.wantPins("leaf150 port 3 - host3579 port 1")
	b.click(".finding summary")
	b.wantPins("leaf150 port 3 - host3579 port 1")
	pin := b.centreOf(".pin")
	b.clickAt(pin.X-60, pin.Y) // its host, now wide enough for a name
	b.wantText("#details", bad.GUID.String(), "far end: symbol_error 7")

	for _, query := range []string{"HOST3579", bad.GUID.String(), fmt.Sprint("lid ", m.cableBelow(m.named("leaf150"), 3).B.LID)} {
		b.search(query)
		b.wantText("#results", "1 node host3579")
	}
}

func TestPageOfOddFabrics(t *testing.T) {
	oneSwitch, twins, odd := newTree(0, 1, 3), newTree(1, 2, 1), newTree(1, 2, 2)
	twins.Links[1].B = twins.Links[0].B
	twins.Nodes = slices.DeleteFunc(twins.Nodes, func(n topology.Node) bool { return n.Description == "host2" })
	odd.named("host2").Kind = topology.Router
	odd.named("host3").Kind, odd.named("host3").Tier = "constructor", -7
	odd.named("host4").Description = "Mellanox Technologies Aggregation Node"
	odd.join(odd.named("spine1"), odd.named("spine1"))
	odd.add(topology.Switch, "without cables")
	odd.Links[0].Width, odd.Links[0].Speed, odd.Links[0].A.Errors = -1, "__proto__", topology.Errors{"": 1<<64 - 1}

	b := newBrowser(t)
	for _, path := range []string{
		oneSwitch.saved(t), twins.saved(t), odd.saved(t), "../scripts/lab/topologies/back-to-back.topo", "../scripts/lab/topologies/dual-port.topo",
	} {
		b.open(pageOf(t, path))
		b.search("0000") // a part of every GUID
		b.press("Enter")
		b.wantText("#details", "GUID", "Ports")
		b.click("#details .port .faint")
		b.wantText("#details", "One end", "The other end")
	}
}

func TestPageOfAFailedSweep(t *testing.T) {
	if _, err := os.Stat("/sys/class/infiniband"); err == nil {
		t.Skip("this machine has a fabric, which a test must not sweep")
	}
	b := newBrowser(t)
	b.open(pageOf(t, ""))
	b.wantText("#page", "unknown", "Not checked", "there is no map")
}

func TestPageOfSelene(t *testing.T) {
	path := samples.Path(t, "topologies/selene-compute-hdr.topo")
	b := newBrowser(t)
	b.open(pageOf(t, path))
	b.wantPins()
	b.search("luna-0220 mlx5_6")
	b.press("Enter")
	b.wantText("#details", "4X HDR · errors not read")
}

// pageOf returns the address of the page of a saved fabric or, with none, of a sweep.
func pageOf(t *testing.T, from string, flags ...string) string {
	t.Helper()
	if from != "" {
		flags = append(flags, "--from", from)
	}
	path := filepath.Join(t.TempDir(), "fabric.html")
	r := run(t, binary, append([]string{"fabric", "--format", "html", "-o", path}, flags...)...)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%s wrote no page:\n%s", r.command, r.output)
	}
	return "file://" + path
}

// A tree is a made-up sweep of a healthy fat tree. A leaf's hosts are on its first ports.
type tree struct{ topology.Map }

func newTree(spines, leaves, hostsPerLeaf int) *tree {
	m := &tree{}
	m.Sweep = &topology.Sweep{Port: "mlx5_0:1", Finished: true, ManagerLID: 1}
	m.Nodes = make([]topology.Node, 0, spines+leaves*(1+hostsPerLeaf)) // so that they stay in place
	for i := range spines {
		m.add(topology.Switch, fmt.Sprint("spine", i+1))
	}
	var all []*topology.Node
	for i := range leaves {
		all = append(all, m.add(topology.Switch, fmt.Sprint("leaf", i+1)))
		for j := range hostsPerLeaf {
			m.join(all[i], m.add(topology.Adapter, fmt.Sprint("host", i*hostsPerLeaf+j+1)))
		}
	}
	for i := range spines {
		for _, leaf := range all {
			m.join(&m.Nodes[i], leaf)
		}
	}
	m.Managers = []topology.Manager{{LID: 1, Node: m.Nodes[0].GUID, Priority: new(uint8), State: ib.Master.String()}}
	return m
}

func (m *tree) add(kind topology.Kind, name string) *topology.Node {
	n := topology.Node{GUID: ib.GUID(0x0002c90300000001 + len(m.Nodes)), Kind: kind, Description: name}
	if kind == topology.Switch {
		n.LID = ib.LID(n.GUID)
	}
	m.Nodes = append(m.Nodes, n)
	return &m.Nodes[len(m.Nodes)-1]
}

func (m *tree) join(a, b *topology.Node) {
	nextPort := func(n *topology.Node) topology.End {
		n.Ports++
		hdr := ib.Abilities{Lanes: []int{1, 4}, Speeds: []ib.Speed{"HDR"}}
		end := topology.End{
			Socket: topology.Socket{GUID: n.GUID, Port: n.Ports}, State: topology.State(ib.Active), Supported: hdr, Enabled: hdr, Errors: topology.Errors{},
		}
		if n.Kind != topology.Switch {
			end.LID = ib.LID(n.GUID)
		}
		return end
	}
	m.Links = append(m.Links, topology.Link{A: nextPort(a), B: nextPort(b), Width: 4, Speed: "HDR"})
}

func (m *tree) named(name string) *topology.Node {
	return &m.Nodes[slices.IndexFunc(m.Nodes, func(n topology.Node) bool { return n.Description == name })]
}

// cableBelow returns the cable that leads down from a switch's port.
func (m *tree) cableBelow(n *topology.Node, port uint8) *topology.Link {
	return &m.Links[slices.IndexFunc(m.Links, func(l topology.Link) bool { return l.A.GUID == n.GUID && l.A.Port == port })]
}

func (m *tree) saved(t *testing.T) string {
	t.Helper()
	content, err := json.Marshal(struct {
		Command string `json:"command"`
		topology.Map
	}{"fabric", m.Map})
	if err != nil {
		t.Fatal(err)
	}
	return saved(t, content)
}

// warningColumns is a script for the x of each of the map's pixels that has a warning's colour.
const warningColumns = `(canvas => {
	const pixels = new Uint32Array(canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.buffer);
	return [...pixels.keys()].filter(at => pixels[at] === 0xff0070e0).map(at => at % canvas.width);
})(document.querySelector('canvas'))`

// A browser is one tab of Chromium, driven by the DevTools protocol over a pair of pipes.
// Whatever a page logs, throws or requests fails the test.
type browser struct {
	t        *testing.T
	commands *os.File
	replies  *bufio.Reader
	tab      string
	calls    int
	loaded   bool
}

type fields map[string]any

func newBrowser(t *testing.T) *browser {
	t.Helper()
	needRig(t, "chromium")
	command := exec.Command("chromium-headless-shell", "--remote-debugging-pipe", "--disable-gpu", "--disable-background-networking", "--window-size=1400,900")
	if os.Geteuid() == 0 {
		command.Args = append(command.Args, "--no-sandbox")
	}
	theirCommands, commands, commandsErr := os.Pipe()
	replies, theirReplies, repliesErr := os.Pipe()
	command.ExtraFiles = []*os.File{theirCommands, theirReplies}
	if err := errors.Join(commandsErr, repliesErr, command.Start(), theirCommands.Close(), theirReplies.Close(), replies.SetDeadline(time.Now().Add(3*time.Minute))); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		commands.Close() // which asks it to leave
		defer time.AfterFunc(10*time.Second, func() { _ = command.Process.Kill() }).Stop()
		_ = command.Wait()
		replies.Close()
	})

	b := &browser{t: t, commands: commands, replies: bufio.NewReader(replies)}
	target := b.call("Target.createTarget", fields{"url": "about:blank"}).TargetID
	b.tab = b.call("Target.attachToTarget", fields{"targetId": target, "flatten": true}).SessionID
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		b.call(domain+".enable", fields{})
	}
	return b
}

type devToolsMessage struct {
	ID            int
	Method        string
	Params, Error json.RawMessage
	Result        devToolsResult
}

type devToolsResult struct {
	TargetID, SessionID string
	Result              struct{ Value json.RawMessage }
	ExceptionDetails    json.RawMessage
}

func (b *browser) call(method string, params fields) devToolsResult {
	b.t.Helper()
	b.calls++
	command := fields{"id": b.calls, "method": method, "params": params}
	if b.tab != "" {
		command["sessionId"] = b.tab
	}
	encoded, err := json.Marshal(command)
	if _, writeErr := b.commands.Write(append(encoded, 0)); err != nil || writeErr != nil {
		b.t.Fatal(err, writeErr)
	}
	reply := b.receive()
	for reply.ID != b.calls {
		reply = b.receive()
	}
	if reply.Error != nil || reply.Result.ExceptionDetails != nil {
		b.t.Fatalf("%s: %s%s", encoded, reply.Error, reply.Result.ExceptionDetails)
	}
	return reply.Result
}

func (b *browser) receive() (m devToolsMessage) {
	b.t.Helper()
	encoded, err := b.replies.ReadBytes(0)
	if err == nil {
		err = json.Unmarshal(encoded[:len(encoded)-1], &m)
	}
	if err != nil {
		b.t.Fatalf("reading from Chromium: %v", err)
	}
	switch m.Method {
	case "Page.loadEventFired":
		b.loaded = true
	case "Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded":
		b.t.Errorf("%s: %s", m.Method, m.Params)
	case "Network.requestWillBeSent":
		if !strings.Contains(string(m.Params), `"type":"Document"`) || b.loaded {
			b.t.Errorf("the page made a request: %s", m.Params)
		}
	}
	return m
}

func (b *browser) load(address string) {
	b.t.Helper()
	b.loaded = false
	b.call("Page.navigate", fields{"url": address})
	for !b.loaded {
		b.receive()
	}
}

func (b *browser) open(address string) {
	b.t.Helper()
	b.load(address)
	b.awaitPaint()
}

func (b *browser) awaitPaint() {
	b.t.Helper()
	b.evaluate(`new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))`)
}

func (b *browser) evaluate(script string) json.RawMessage {
	b.t.Helper()
	return b.call("Runtime.evaluate", fields{"expression": script, "returnByValue": true, "awaitPromise": true}).Result.Value
}

func (b *browser) read(script string, into any) {
	b.t.Helper()
	if err := json.Unmarshal(b.evaluate(script), into); err != nil {
		b.t.Fatalf("%s: %v", script, err)
	}
}

func (b *browser) centreOf(selector string) (centre struct{ X, Y float64 }) {
	b.t.Helper()
	b.read(fmt.Sprintf(`(box => ({x: box.x + box.width/2, y: box.y + box.height/2}))(document.querySelector(%q).getBoundingClientRect())`, selector), &centre)
	return centre
}

func (b *browser) click(selector string) {
	b.t.Helper()
	centre := b.centreOf(selector)
	b.clickAt(centre.X, centre.Y)
}

func (b *browser) clickAt(x, y float64) {
	b.t.Helper()
	for _, event := range []string{"mouseMoved", "mousePressed", "mouseReleased"} {
		b.call("Input.dispatchMouseEvent", fields{"type": event, "x": x, "y": y, "button": "left", "clickCount": 1})
	}
	b.awaitPaint()
}

func (b *browser) press(key string) {
	b.t.Helper()
	b.call("Input.dispatchKeyEvent", fields{"type": "keyDown", "key": key})
	b.awaitPaint()
}

func (b *browser) search(query string) {
	b.t.Helper()
	b.evaluate(`document.activeElement.blur()`)
	b.press("/")
	b.call("Input.insertText", fields{"text": query})
}

func (b *browser) want(script, value string) {
	b.t.Helper()
	if got := b.evaluate(script); string(got) != value {
		b.t.Errorf("%s is %s, want %s", script, got, value)
	}
}

// wantText checks that an element is visible and shows each phrase, in whatever case and however wrapped.
func (b *browser) wantText(selector string, phrases ...string) {
	b.t.Helper()
	var text string
	b.read(fmt.Sprintf(`(e => e.checkVisibility() ? e.innerText : '')(document.querySelector(%q))`, selector), &text)
	for _, phrase := range phrases {
		if !strings.Contains(strings.ToLower(strings.Join(strings.Fields(text), " ")), strings.ToLower(phrase)) {
			b.t.Errorf("%s does not show %q:\n%s", selector, phrase, text)
		}
	}
}

// wantPins checks which nodes and cables in sight have an alarm's pin.
func (b *browser) wantPins(names ...string) {
	b.t.Helper()
	var got []string
	b.read(`[...document.querySelectorAll('.pin')].map(pin => pin.title.split(': ')[1]).sort()`, &got)
	if !slices.Equal(got, names) {
		b.t.Errorf("the pins are on %q, want %q", got, names)
	}
}
