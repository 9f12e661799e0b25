package umad_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
	"github.com/ibdoctor/ibdoctor/umad/umadtest"
)

// A countingDevice counts the agents that a client registers.
type countingDevice struct {
	umad.Device
	agents int
}

func (d *countingDevice) Register(class mad.Class) (uint32, error) {
	d.agents++
	return d.Device.Register(class)
}

// echo responds, after a delay, with an SM whose GUID is the LID that was queried.
func echo(r *umadtest.Request, delay time.Duration) error {
	r.Attribute.(*mad.SMInfo).GUID, r.Delay = ib.GUID(r.LID), delay
	return nil
}

func querySM(ctx context.Context, c *umad.Client, lid ib.LID) (ib.GUID, error) {
	var info mad.SMInfo
	err := c.Get(ctx, umad.Address{LID: lid}, &info, 0)
	return info.GUID, err
}

func TestRequestsOverlapUpToTheWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The replies overtake one another.
		var peak umadtest.Peak
		device := &countingDevice{Device: umadtest.NewDevice(func(r *umadtest.Request) error {
			defer peak.Add(r)
			return echo(r, time.Duration(1+r.LID*37%11)*time.Millisecond)
		})}
		client := umad.NewClient(device, device, umad.Options{Window: 8})
		defer client.Close()
		var callers sync.WaitGroup
		for lid := range ib.LID(100) {
			callers.Go(func() {
				if guid, err := querySM(t.Context(), client, lid); guid != ib.GUID(lid) || err != nil {
					t.Errorf("LID %d got the reply of %d, %v", lid, guid, err)
				}
			})
		}
		callers.Wait()
		if peak.Max != 8 || device.agents != 1 {
			t.Errorf("%d in flight at most, through %d agents; want 8 and 1", peak.Max, device.agents)
		}
	})
}

func TestTimeouts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const kernelTimesOut, kernelSaysNothing, slow = 1, 2, 3
		client := umadtest.Open(umad.Options{}, func(r *umadtest.Request) error {
			switch r.LID {
			case kernelTimesOut:
				return umad.ErrNoAnswer
			case kernelSaysNothing: // until the next request is waiting
				r.NoTimeout = true
				return echo(r, 4*time.Second)
			}
			return echo(r, 2*time.Second)
		})
		defer client.Close()
		for _, lid := range []ib.LID{kernelTimesOut, kernelSaysNothing} {
			if _, err := querySM(t.Context(), client, lid); !errors.Is(err, umad.ErrNoAnswer) || !errors.Is(err, os.ErrDeadlineExceeded) {
				t.Errorf("LID %d: got %v", lid, err)
			}
		}
		if guid, err := querySM(t.Context(), client, slow); guid != slow {
			t.Errorf("a late reply was taken for another's: %d, %v", guid, err)
		}
	})
}

func TestCancelAndCloseEndARequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := umadtest.Open(umad.Options{}, func(r *umadtest.Request) error { return echo(r, time.Hour) })
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		if _, err := querySM(ctx, client, 1); !errors.Is(err, context.Canceled) {
			t.Errorf("after cancel: %v", err)
		}
		time.AfterFunc(time.Second, func() { client.Close() })
		if _, err := querySM(t.Context(), client, 1); !errors.Is(err, os.ErrClosed) {
			t.Errorf("after Close: %v", err)
		}
	})
}

// Replies are lost, come after their callers have given up, and overtake one another.
func TestNoCallerGetsAnothersReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const callers = 500
		random := rand.New(rand.NewPCG(1, 2))
		var delays, deadlines [callers]time.Duration
		for i := range callers {
			delays[i], deadlines[i] = time.Duration(random.IntN(4000))*time.Millisecond, time.Duration(random.IntN(100))*time.Second
		}
		client := umadtest.Open(umad.Options{Window: 16}, func(r *umadtest.Request) error {
			if r.LID%10 == 0 {
				return umad.ErrNoAnswer
			}
			r.NoTimeout = true
			return echo(r, delays[r.LID])
		})
		defer client.Close()

		var ends [callers]error
		var running sync.WaitGroup
		for lid := range ib.LID(callers) {
			running.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), deadlines[lid])
				defer cancel()
				var guid ib.GUID
				guid, ends[lid] = querySM(ctx, client, lid)
				if ends[lid] == nil && guid != ib.GUID(lid) {
					t.Errorf("LID %d got the reply of %d", lid, guid)
				}
			})
		}
		running.Wait()
		counts := map[error]int{}
		for _, err := range ends {
			counts[err]++
		}
		if len(counts) != 3 || counts[nil] == 0 || counts[umad.ErrNoAnswer] == 0 || counts[context.DeadlineExceeded] == 0 {
			t.Errorf("the requests ended with %v", counts)
		}
		time.Sleep(time.Minute)
		if pending := client.Pending(); pending != 0 {
			t.Errorf("%d requests are remembered, or hold the window", pending)
		}
	})
}

func TestPlanarizedPortSplitsItsTraffic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var keys [2]mad.MKey
		device := func(key *mad.MKey) *countingDevice {
			return &countingDevice{Device: umadtest.NewDevice(func(r *umadtest.Request) error {
				*key |= r.MKey
				return nil
			})}
		}
		smi, gsi := device(&keys[0]), device(&keys[1])
		client := umad.NewClient(smi, gsi, umad.Options{MKey: 7})
		defer client.Close()
		err := errors.Join(
			client.Get(t.Context(), umad.Directed(1), &mad.NodeInfo{}, 0),
			client.Get(t.Context(), umad.Address{LID: 1}, &mad.PortCounters{}, 0),
			client.Get(t.Context(), umad.Address{LID: 1}, &mad.AdministrationInfo{}, 0))
		if err != nil || smi.agents != 1 || gsi.agents != 2 || keys != [2]mad.MKey{7, 0} {
			t.Errorf("%v; %d and %d agents, with the keys %d", err, smi.agents, gsi.agents, keys)
		}
	})
}

func TestALateReplyToAnEarlierAddressCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var exits []uint8
		client := umadtest.Open(umad.Options{Tries: 1, Timeout: 200 * time.Millisecond}, func(r *umadtest.Request) error {
			exits = append(exits, r.Path[0])
			if len(exits) > 1 {
				return umad.ErrNoAnswer
			}
			r.Attribute.(*mad.NodeInfo).GUID, r.Delay = 7, 500*time.Millisecond
			return nil
		})
		defer client.Close()
		routes := slices.Values([]umad.Address{umad.Directed(1), umad.Directed(2), umad.Directed(3), umad.Directed(4)})
		var info mad.NodeInfo
		if err := client.GetVia(t.Context(), routes, &info, 0); err != nil || info.GUID != 7 || !slices.Equal(exits, []uint8{1, 2, 3}) {
			t.Errorf("got %v and %v, through %v", info.GUID, err, exits)
		}
		if err := client.GetVia(t.Context(), routes, &info, 0); !errors.Is(err, umad.ErrNoAnswer) || len(exits) != 7 {
			t.Errorf("got %v, through %v", err, exits)
		}
	})
}
