// Package umad asks InfiniBand nodes for management attributes through Linux's
// /dev/infiniband/umadN, in pure Go. It only reads: there is no Set.
//
// A [Client] sends subnet management requests by LID or by [Directed] route,
// performance requests, and queries to the subnet administrator ([Table]). What can
// be asked for is in package [mad]. A reply that redirects the request is returned
// as a refusal, and not followed.
package umad

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// ErrNoAnswer means that every try of a request went unanswered. It also
// matches [os.ErrDeadlineExceeded].
var ErrNoAnswer error = noAnswer{}

type noAnswer struct{}

func (noAnswer) Error() string        { return "no answer" }
func (noAnswer) Is(target error) bool { return target == os.ErrDeadlineExceeded }

// kernelGrace is how long to wait for the kernel's own timeout. For some
// requests to the local port it reports neither a reply nor a timeout.
const kernelGrace = 250 * time.Millisecond

// Options tune a client. The zero value of each field gives its default.
type Options struct {
	Timeout time.Duration // for one try; default 1 s
	Tries   int           // default 3
	Window  int           // requests in flight; default 4, as switches drop what they cannot queue
	MKey    mad.MKey      // a protected node drops subnet management without it, in silence

	// SMI is the device of the other half of a planarized (XDR) port. Subnet management
	// then goes through that, and must go by directed route.
	SMI string
}

// device is what a client needs of the kernel.
type device interface {
	io.ReadWriteCloser
	register(mad.Class) (agent, error)
}

// A Client sends requests from one port. Calls from several goroutines overlap,
// up to the window.
type Client struct {
	smi, gsi device // for queue pairs 0 and 1; the same, unless the port is planarized
	options  Options
	window   chan struct{}

	running context.Context // ends, with the cause, when a device can no longer be read
	stop    context.CancelCauseFunc

	mu          sync.Mutex
	agents      map[mad.Class]agent
	waiting     map[uint32]chan<- reply
	transaction uint32
}

// A request is a [mad.Get] or a [mad.Query].
type request interface {
	Class() mad.Class
	Encode(transaction uint32) ([]byte, error)
}

type reply struct {
	packet []byte
	err    error
}

// Open opens a device such as /dev/infiniband/umad0. The error matches
// [os.ErrNotExist] without the ib_umad module, and [os.ErrPermission] for most
// users but root.
func Open(path string, options Options) (*Client, error) {
	gsi, err := openDevice(path)
	if err != nil {
		return nil, err
	}
	smi := gsi
	if options.SMI != "" {
		if smi, err = openDevice(options.SMI); err != nil {
			gsi.Close()
			return nil, err
		}
	}
	return newClient(smi, gsi, options), nil
}

func newClient(smi, gsi device, options Options) *Client {
	options.Timeout = cmp.Or(max(options.Timeout, 0), time.Second)
	options.Tries = cmp.Or(max(options.Tries, 0), 3)
	options.Window = cmp.Or(max(options.Window, 0), 4)
	c := &Client{
		smi: smi, gsi: gsi, options: options,
		window:  make(chan struct{}, options.Window),
		agents:  map[mad.Class]agent{},
		waiting: map[uint32]chan<- reply{},
	}
	c.running, c.stop = context.WithCancelCause(context.Background())
	go c.receive(gsi)
	if smi != gsi {
		go c.receive(smi)
	}
	return c
}

// Close releases the port and fails the requests in flight.
func (c *Client) Close() error {
	if c.smi == c.gsi {
		return c.gsi.Close()
	}
	return errors.Join(c.smi.Close(), c.gsi.Close())
}

func (c *Client) deviceFor(class mad.Class) device {
	if class.QP() == 0 {
		return c.smi
	}
	return c.gsi
}

// exchange sends one request and waits for its reply.
func (c *Client) exchange(ctx context.Context, to Address, r request) ([]byte, error) {
	select {
	case c.window <- struct{}{}:
		defer func() { <-c.window }()
	case <-ctx.Done():
	}
	if err := ctx.Err(); err != nil { // even with room in the window
		return nil, err
	}

	class, replies := r.Class(), make(chan reply, 1)
	from, transaction, err := c.begin(class, replies)
	if err != nil {
		return nil, err
	}
	defer c.end(transaction)

	packet, err := r.Encode(transaction)
	if err != nil {
		return nil, err
	}
	timeout, tries := cmp.Or(max(to.Timeout, 0), c.options.Timeout), c.options.Tries
	if _, err := c.deviceFor(class).Write(frame(from, class.QP(), to, timeout, tries-1, packet)); err != nil {
		return nil, err
	}
	select {
	case r := <-replies:
		return r.packet, r.err
	case <-time.After(timeout*time.Duration(tries) + kernelGrace):
		return nil, ErrNoAnswer
	case <-c.running.Done():
		return nil, context.Cause(c.running)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// begin numbers a request, and registers an agent if it is its class's first.
func (c *Client) begin(class mad.Class, replies chan<- reply) (from agent, transaction uint32, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	from, registered := c.agents[class]
	if !registered {
		if from, err = c.deviceFor(class).register(class); err != nil {
			return 0, 0, err
		}
		c.agents[class] = from
	}
	c.transaction++
	c.waiting[c.transaction] = replies
	return from, c.transaction, nil
}

// end forgets a request, and returns where its reply was to go.
func (c *Client) end(transaction uint32) chan<- reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	replies := c.waiting[transaction]
	delete(c.waiting, transaction)
	return replies
}

// receive hands each reply to its request until the device fails or is closed.
func (c *Client) receive(from device) {
	for {
		record, err := readRecord(from)
		if err != nil {
			c.stop(err)
			return
		}
		packet, status := unframe(record)
		transaction, ok := mad.Transaction(packet)
		if !ok {
			continue
		}
		if replies := c.end(transaction); replies != nil { // else its caller has left
			replies <- reply{packet, sendError(status)}
		}
	}
}

func sendError(status syscall.Errno) error {
	switch {
	case status == 0:
		return nil
	case errors.Is(status, syscall.ETIMEDOUT):
		return ErrNoAnswer
	default:
		return fmt.Errorf("the kernel could not send the request: %w", status)
	}
}
