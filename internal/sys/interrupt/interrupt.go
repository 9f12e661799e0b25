// Package interrupt lets the program clean up, or finish early, when Ctrl-C or a kill comes.
package interrupt

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// CleanUp arranges that a signal which ends the program first runs cleanUp, until stop is called.
// Once a signal has come, stop does not return.
func CleanUp(cleanUp func()) (stop func()) {
	signals, stopped := listen(), make(chan struct{})
	go func() {
		if s, came := <-signals; came {
			cleanUp()
			signal.Reset(s) // so that the caller sees by which signal the program has died
			_ = syscall.Kill(os.Getpid(), s.(syscall.Signal))
			time.Sleep(time.Second)
			os.Exit(128 + int(s.(syscall.Signal))) // the first process of a container ignores signals that it does not handle
		}
		close(stopped)
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
		<-stopped
	}
}

// Context ends at the first such signal, and leaves the program running. A second one ends the program.
func Context(parent context.Context) (ctx context.Context, stop func()) {
	signals := listen()
	ctx, cancel := context.WithCancelCause(parent)
	go func() {
		defer signal.Stop(signals)
		select {
		case <-signals:
			cancel(errors.New("the run was interrupted"))
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

func listen() chan os.Signal {
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) { // as under nohup
			signal.Notify(signals, s)
		}
	}
	return signals
}
