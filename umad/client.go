// Package umad asks InfiniBand nodes for management attributes through Linux's
// /dev/infiniband/umadN, in pure Go. It only reads: there is no Set.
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
}

// device is what a client needs of the kernel.
type device interface {
	io.ReadWriteCloser
	register(mad.Class) (agent, error)
}

// A Client sends requests from one port. Calls from several goroutines overlap,
// up to the window.
type Client struct {
	device  device
	options Options
	window  chan struct{}

	stopped chan struct{} // closed once readErr is set
	readErr error

	mu          sync.Mutex
	agents      map[mad.Class]agent
	waiting     map[uint32]chan<- reply
	transaction uint32
}

type reply struct {
	packet []byte
	err    error
}

// Open opens a device such as /dev/infiniband/umad0. The error matches
// [os.ErrNotExist] without the ib_umad module, and [os.ErrPermission] for most
// users but root.
func Open(path string, options Options) (*Client, error) {
	file, err := os.OpenFile(path, os.O_RDWR|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	return newClient(characterDevice{file}, options), nil
}

func newClient(d device, options Options) *Client {
	options.Timeout = cmp.Or(max(options.Timeout, 0), time.Second)
	options.Tries = cmp.Or(max(options.Tries, 0), 3)
	options.Window = cmp.Or(max(options.Window, 0), 4)
	c := &Client{
		device:  d,
		options: options,
		window:  make(chan struct{}, options.Window),
		stopped: make(chan struct{}),
		agents:  map[mad.Class]agent{},
		waiting: map[uint32]chan<- reply{},
	}
	go c.receive()
	return c
}

// Close releases the device and fails the requests in flight.
func (c *Client) Close() error { return c.device.Close() }

// Get asks a node for an attribute and fills it in. The error is [ErrNoAnswer]
// if the node stays silent, and a [mad.Status] if it refuses.
func (c *Client) Get(ctx context.Context, to Address, attribute mad.Attribute, modifier uint32) error {
	select {
	case c.window <- struct{}{}:
		defer func() { <-c.window }()
	case <-ctx.Done():
		return ctx.Err()
	}

	replies := make(chan reply, 1)
	from, transaction, err := c.begin(to.class(attribute), replies)
	if err != nil {
		return err
	}
	defer c.end(transaction)

	request, err := to.request(attribute, modifier, transaction)
	if err != nil {
		return err
	}
	timeout, tries := c.options.Timeout, c.options.Tries
	if _, err := c.device.Write(frame(from, attribute.Class().QP(), to, timeout, tries-1, request)); err != nil {
		return err
	}
	select {
	case r := <-replies:
		if r.err != nil {
			return r.err
		}
		return mad.Decode(r.packet, attribute)
	case <-time.After(timeout*time.Duration(tries) + kernelGrace):
		return ErrNoAnswer
	case <-c.stopped:
		return c.readErr
	case <-ctx.Done():
		return ctx.Err()
	}
}

// begin numbers a request, and registers an agent if it is its class's first.
func (c *Client) begin(class mad.Class, replies chan<- reply) (from agent, transaction uint32, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	from, registered := c.agents[class]
	if !registered {
		if from, err = c.device.register(class); err != nil {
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
func (c *Client) receive() {
	defer close(c.stopped)
	for {
		record := make([]byte, recordSize)
		n, err := c.device.Read(record)
		if err != nil {
			c.readErr = err
			return
		}
		packet, status := unframe(record[:n])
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
