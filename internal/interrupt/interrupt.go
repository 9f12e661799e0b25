// Package interrupt lets temporary files go when Ctrl-C or a kill ends the program.
package interrupt

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

// CleanUp arranges that a signal which ends the program first runs cleanUp, until stop is called.
// Once a signal has come, stop does not return.
func CleanUp(cleanUp func()) (stop func()) {
	signals, stopped := make(chan os.Signal, 1), make(chan struct{})
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) { // as under nohup
			signal.Notify(signals, s)
		}
	}
	go func() {
		if s, came := <-signals; came {
			cleanUp()
			signal.Reset(s) // so that the caller sees by which signal the program has died
			_ = syscall.Kill(os.Getpid(), s.(syscall.Signal))
			time.Sleep(time.Second)
			os.Exit(128 + int(s.(syscall.Signal))) // the first process of a container is immune
		}
		close(stopped)
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
		<-stopped
	}
}
