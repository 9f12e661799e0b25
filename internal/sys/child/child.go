// Package child runs this program again, to do reading that may never end.
//
// A read of sysfs on sick firmware sleeps uninterruptibly, and a process with
// such a thread cannot even exit. A child that holds none of its parent's
// streams can be left behind in that state.
package child

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
)

// A Kind of child is named by the environment variable that carries its job.
type Kind string

// Command prepares a child, which gets the job as JSON.
func (k Kind) Command(job any) (*exec.Cmd, error) {
	encoded, err := json.Marshal(job)
	if err != nil {
		return nil, err
	}
	// This name holds even if an upgrade has just replaced the binary.
	command := exec.Command("/proc/self/exe")
	command.Args[0] = os.Args[0]
	command.Env = append(os.Environ(), string(k)+"="+string(encoded))
	return command, nil
}

// Received reports whether this process is such a child, and if so decodes its
// job. If the variable holds no job, it exits with the given code.
func (k Kind) Received(job any, exitCode int) bool {
	encoded, isChild := os.LookupEnv(string(k))
	if isChild && json.Unmarshal([]byte(encoded), job) != nil {
		fmt.Fprintf(os.Stderr, "ibdoctor: %s is for internal use; unset it\n", k)
		os.Exit(exitCode)
	}
	return isChild
}

// Died words the error of reading from a child that ended too soon.
func Died(err error) error {
	return fmt.Errorf("the process that reads the host was killed or crashed (%w); run the command again", err)
}
