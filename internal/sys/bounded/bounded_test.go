package bounded_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"
)

func TestWithin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		work := func() (int, error) {
			time.Sleep(time.Minute)
			return 7, nil
		}
		if n, err := bounded.Within(time.Second, work); n != 0 || !errors.Is(err, bounded.ErrTimeout) {
			t.Errorf("late work gave %d, %v", n, err)
		}
		if n, err := bounded.Within(time.Hour, work); n != 7 || err != nil {
			t.Errorf("timely work gave %d, %v", n, err)
		}
	})
}

func TestACrashReachesWhoeverWaits(t *testing.T) {
	defer func() {
		if crash := fmt.Sprint(recover()); !strings.HasPrefix(crash, "oops") || !strings.Contains(crash, t.Name()) {
			t.Errorf("got %s", crash)
		}
	}()
	_, _ = bounded.Within(time.Hour, func() (int, error) { panic("oops") })
}
