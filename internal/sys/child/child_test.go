package child_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"
	"github.com/ibdoctor/ibdoctor/internal/sys/child"
)

type result struct {
	PID  int
	Step string
	Seen map[string]bool
}

var worker = child.Worker[string, result]{
	Kind:        "IBDOCTOR_TEST_CHILD",
	FailureCode: 3,
	Work: func(_ context.Context, job string, emit func(result)) {
		emit(result{PID: os.Getpid(), Step: "first", Seen: map[string]bool{"first": true}})
		switch job {
		case "hang":
			time.Sleep(time.Hour)
		case "exit":
			os.Exit(0)
		}
		emit(result{Step: "last", Seen: map[string]bool{"last": true}})
	},
}

func TestMain(m *testing.M) {
	worker.ServeIfChild()
	os.Exit(m.Run())
}

func TestPartsFromAnotherProcessAreMerged(t *testing.T) {
	var got result
	err := worker.Run(t.Context(), "finish", &got, time.Minute)
	if err != nil || got.Step != "last" || len(got.Seen) != 2 || got.PID == 0 || got.PID == os.Getpid() {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAChildThatExitsEarlyIsAnError(t *testing.T) {
	err := worker.Run(t.Context(), "exit", new(result), time.Minute)
	if err == nil || !strings.Contains(err.Error(), "killed or crashed") {
		t.Errorf("got %v", err)
	}
}

func TestATimeoutKeepsThePartsAndMarksHeldFiles(t *testing.T) {
	name := filepath.Join(t.TempDir(), "held")
	held, err := os.Create(name)
	if err != nil {
		t.Fatal(err)
	}
	var got result
	err = worker.Run(t.Context(), "hang", &got, 2*time.Second, held)
	if !errors.Is(err, bounded.ErrTimeout) || got.Step != "first" {
		t.Errorf("got %+v, %v", got, err)
	}
	if content, err := os.ReadFile(name); err != nil || len(content) != 1 {
		t.Errorf("the held file has %d bytes: %v", len(content), err)
	}
}
