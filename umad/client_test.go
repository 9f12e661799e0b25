package umad

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// fakeKernel answers each request as a function of its LID says.
type fakeKernel struct {
	behave  func(lid ib.LID) (delay time.Duration, status syscall.Errno)
	records chan []byte
	closed  chan struct{}

	mu                     sync.Mutex
	agents, inFlight, peak int
	key                    mad.MKey // of the last request
}

func (k *fakeKernel) register(mad.Class) (agent, error) {
	k.agents++
	return agent(k.agents), nil
}

func (k *fakeKernel) count(change int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.inFlight += change
	k.peak = max(k.peak, k.inFlight)
}

// Write replies with a manager whose GUID is the LID that was asked.
func (k *fakeKernel) Write(request []byte) (int, error) {
	record, lid := slices.Clone(request), binary.BigEndian.Uint16(request[offsetLID:])
	delay, status := k.behave(ib.LID(lid))
	record[headerSize+3] = 0x81
	binary.BigEndian.PutUint32(record[headerSize+8:], 0x2a) // the kernel's half of the transaction
	binary.BigEndian.PutUint64(record[headerSize+64:], uint64(lid))
	if status != 0 {
		record = record[:headerSize+24]
		binary.NativeEndian.PutUint32(record[offsetStatus:], uint32(status))
	}
	k.mu.Lock()
	k.key = mad.MKey(binary.BigEndian.Uint64(request[headerSize+24:]))
	k.mu.Unlock()
	k.count(+1)
	time.AfterFunc(delay, func() {
		k.count(-1)
		k.records <- record
	})
	return len(request), nil
}

func (k *fakeKernel) Read(buffer []byte) (int, error) {
	select {
	case record := <-k.records:
		return copy(buffer, record), nil
	case <-k.closed:
		return 0, os.ErrClosed
	}
}

func (k *fakeKernel) Close() error {
	close(k.closed)
	return nil
}

func newFakeKernel(behave func(ib.LID) (time.Duration, syscall.Errno)) *fakeKernel {
	return &fakeKernel{behave: behave, records: make(chan []byte, 1000), closed: make(chan struct{})}
}

func fakeClient(options Options, behave func(ib.LID) (time.Duration, syscall.Errno)) (*Client, *fakeKernel) {
	kernel := newFakeKernel(behave)
	return newClient(kernel, kernel, options), kernel
}

func ask(ctx context.Context, c *Client, lid ib.LID) (ib.GUID, error) {
	var info mad.SMInfo
	err := c.Get(ctx, Address{LID: lid}, &info, 0)
	return info.GUID, err
}

func TestRegistrationMatchesTheKernel(t *testing.T) {
	var r registration
	if size := unsafe.Sizeof(r); size != ioctlRegisterAgent2>>16&0x1fff || unsafe.Offsetof(r.class) != 8 || unsafe.Offsetof(r.rmppVersion) != 36 {
		t.Errorf("struct ib_user_mad_reg_req2 has %d bytes, and its class at %d", size, unsafe.Offsetof(r.class))
	}
}

func TestRequestsOverlapUpToTheWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The replies overtake one another.
		client, kernel := fakeClient(Options{Window: 8}, func(lid ib.LID) (time.Duration, syscall.Errno) {
			return time.Duration(1+lid*37%11) * time.Millisecond, 0
		})
		defer client.Close()
		var callers sync.WaitGroup
		for lid := range ib.LID(100) {
			callers.Go(func() {
				if guid, err := ask(t.Context(), client, lid); guid != ib.GUID(lid) || err != nil {
					t.Errorf("LID %d got the answer of %d, %v", lid, guid, err)
				}
			})
		}
		callers.Wait()
		if kernel.peak != 8 || kernel.agents != 1 {
			t.Errorf("%d in flight at most, through %d agents; want 8 and 1", kernel.peak, kernel.agents)
		}
	})
}

func TestSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const kernelTimesOut, kernelSaysNothing, slow = 1, 2, 3
		client, _ := fakeClient(Options{}, func(lid ib.LID) (time.Duration, syscall.Errno) {
			switch lid {
			case kernelTimesOut:
				return 3 * time.Second, syscall.ETIMEDOUT
			case kernelSaysNothing: // until the next request is waiting
				return 4 * time.Second, 0
			}
			return 2 * time.Second, 0
		})
		defer client.Close()
		for _, lid := range []ib.LID{kernelTimesOut, kernelSaysNothing} {
			if _, err := ask(t.Context(), client, lid); !errors.Is(err, ErrNoAnswer) || !errors.Is(err, os.ErrDeadlineExceeded) {
				t.Errorf("LID %d: got %v", lid, err)
			}
		}
		if guid, err := ask(t.Context(), client, slow); guid != slow {
			t.Errorf("a late reply was taken for another's: %d, %v", guid, err)
		}
	})
}

func TestCancelAndCloseEndARequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := fakeClient(Options{}, func(ib.LID) (time.Duration, syscall.Errno) { return time.Hour, 0 })
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		if _, err := ask(ctx, client, 1); !errors.Is(err, context.Canceled) {
			t.Errorf("after cancel: %v", err)
		}
		time.AfterFunc(time.Second, func() { client.Close() })
		if _, err := ask(t.Context(), client, 1); !errors.Is(err, os.ErrClosed) {
			t.Errorf("after Close: %v", err)
		}
	})
}

// Replies are lost, come after their callers have given up, and overtake one another.
func TestNoCallerGetsAnothersAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const callers = 500
		random := rand.New(rand.NewPCG(1, 2))
		var delays, patience [callers]time.Duration
		for i := range callers {
			delays[i], patience[i] = time.Duration(random.IntN(4000))*time.Millisecond, time.Duration(random.IntN(100))*time.Second
		}
		client, _ := fakeClient(Options{Window: 16}, func(lid ib.LID) (time.Duration, syscall.Errno) {
			if lid%10 == 0 {
				return 3 * time.Second, syscall.ETIMEDOUT
			}
			return delays[lid], 0
		})
		defer client.Close()

		var ends [callers]error
		var running sync.WaitGroup
		for lid := range ib.LID(callers) {
			running.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), patience[lid])
				defer cancel()
				var guid ib.GUID
				if guid, ends[lid] = ask(ctx, client, lid); ends[lid] == nil && guid != ib.GUID(lid) {
					t.Errorf("LID %d got the answer of %d", lid, guid)
				}
			})
		}
		running.Wait()
		counts := map[error]int{}
		for _, err := range ends {
			counts[err]++
		}
		if len(counts) != 3 || counts[nil] == 0 || counts[ErrNoAnswer] == 0 || counts[context.DeadlineExceeded] == 0 {
			t.Errorf("the requests ended with %v", counts)
		}
		time.Sleep(time.Minute)
		client.mu.Lock()
		defer client.mu.Unlock()
		if len(client.waiting)+len(client.window) != 0 {
			t.Errorf("%d requests are remembered, and %d hold the window", len(client.waiting), len(client.window))
		}
	})
}

func TestPlanarizedPortSplitsItsTraffic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answer := func(ib.LID) (time.Duration, syscall.Errno) { return 0, 0 }
		smi, gsi := newFakeKernel(answer), newFakeKernel(answer)
		client := newClient(smi, gsi, Options{MKey: 7})
		defer client.Close()
		err := errors.Join(
			client.Get(t.Context(), Directed(1), &mad.NodeInfo{}, 0),
			client.Get(t.Context(), Address{LID: 1}, &mad.PortCounters{}, 0),
			client.Get(t.Context(), Address{LID: 1}, &mad.AdministrationInfo{}, 0))
		if err != nil || smi.agents != 1 || gsi.agents != 2 || smi.key != 7 || gsi.key != 0 {
			t.Errorf("%v; %d and %d agents, with the keys %d and %d", err, smi.agents, gsi.agents, smi.key, gsi.key)
		}
	})
}

// queuedTable is a message that is too long for a first read.
type queuedTable []byte

func (q queuedTable) Read(buffer []byte) (int, error) {
	if n := copy(buffer, q); n == len(q) {
		return n, nil
	}
	return 0, &os.PathError{Op: "read", Err: syscall.ENOSPC}
}

func TestLongTableIsReadAgain(t *testing.T) {
	table := make([]byte, 5000)
	if _, err := readRecord(queuedTable(table)); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("a header without the length gave %v", err)
	}
	binary.NativeEndian.PutUint32(table[offsetLength:], uint32(len(table)))
	if record, err := readRecord(queuedTable(table)); !bytes.Equal(record, table) {
		t.Errorf("got %d bytes, %v", len(record), err)
	}
}
